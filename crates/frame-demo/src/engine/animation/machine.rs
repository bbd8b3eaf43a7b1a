//! A state machine whose changes of state are cross-fades.

/// How long an uninterrupted fade takes, in seconds.
const FADE_SECONDS: f32 = 0.25;

/// Every state has a weight, and a fade only moves weight to the current state from all others.
/// So a fade can be interrupted at any time, by any state, and the pose stays continuous.
#[derive(Clone, Copy, Debug)]
pub struct Machine<const STATES: usize> {
    current: usize,
    /// These sum to 1.
    pub weights: [f32; STATES],
    /// How far each state is through its cycle, from 0 to 1.
    pub phases: [f32; STATES],
}

impl<const STATES: usize> Machine<STATES> {
    pub fn new(state: usize, phase: f32) -> Self {
        let mut weights = [0.0; STATES];
        weights[state] = 1.0;
        Self {
            current: state,
            weights,
            phases: [phase; STATES],
        }
    }

    /// Starts fading to `state`. If it still has some weight, its cycle is not restarted.
    pub fn enter(&mut self, state: usize) {
        if self.weights[state] == 0.0 {
            self.phases[state] = 0.0;
        }
        self.current = state;
    }

    /// Advances by `seconds`, which is less than a cycle. `rates` are in cycles a second.
    #[inline]
    pub fn advance(&mut self, seconds: f32, rates: [f32; STATES]) {
        for (phase, rate) in self.phases.iter_mut().zip(rates) {
            *phase += rate * seconds;
            *phase -= if *phase >= 1.0 { 1.0 } else { 0.0 };
        }
        let others = 1.0 - self.weights[self.current];
        if others > 0.0 {
            let remaining = (others - seconds / FADE_SECONDS).max(0.0);
            self.weights = self.weights.map(|weight| weight * (remaining / others));
            self.weights[self.current] = 1.0 - remaining;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn interrupted_fades_move_weights_smoothly_and_keep_their_sum() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut machine = Machine::<4>::new(0, 0.0);
        let step = 1.0 / 60.0;
        for _ in 0..10_000 {
            if random.u8(..6) == 0 {
                machine.enter(random.usize(..4));
            }
            let before = machine.weights;
            machine.advance(step, [1.0; 4]);
            assert!((machine.weights.iter().sum::<f32>() - 1.0).abs() < 1e-4);
            for (before, after) in before.into_iter().zip(machine.weights) {
                assert!(after >= 0.0 && (after - before).abs() <= step / FADE_SECONDS + 1e-4);
            }
        }
    }

    #[test]
    fn a_fade_ends_with_one_state_and_restarts_only_a_hidden_one() {
        let mut machine = Machine::<2>::new(0, 0.5);
        machine.enter(1);
        machine.advance(0.125, [1.0; 2]);
        machine.enter(0);
        assert_eq!(
            (machine.weights, machine.phases),
            ([0.5, 0.5], [0.625, 0.125])
        );
        machine.advance(0.5, [1.0; 2]);
        assert_eq!(
            (machine.weights, machine.phases),
            ([1.0, 0.0], [0.125, 0.625])
        );
    }
}
