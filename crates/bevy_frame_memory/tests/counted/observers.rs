//! Observers have rows of their own, and behave as they do with no audit.

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_frame_memory::{GateError, prelude::*};

use crate::*;

trials![
    an_observer_and_its_commands_are_in_its_row_and_in_its_triggers,
    every_kind_of_observer_behaves_as_with_no_audit,
    a_module_budget_counts_an_observer_once_whoever_triggers_it,
];

#[derive(Event)]
struct Hit;

#[derive(Event)]
struct Death;

mod combat {
    use super::*;

    pub fn shoot(mut commands: Commands) {
        allocate(1);
        commands.trigger(Hit);
    }

    pub fn on_hit(_: On<Hit>, mut commands: Commands) {
        allocate(10);
        commands.queue(|_: &mut World| allocate(100));
        commands.trigger(Death);
    }
}

fn on_death(_: On<Death>) {
    allocate(1000);
}

fn stab(world: &mut World) {
    world.trigger(Hit);
}

fn fight(app: &mut App) {
    app.add_observer(combat::on_hit)
        .add_systems(Update, (combat::shoot, stab));
}

fn an_observer_and_its_commands_are_in_its_row_and_in_its_triggers() {
    let mut app = App::new();
    fight(&mut app);
    app.add_plugins(quiet().with_call_sites());
    app.update();
    app.add_observer(on_death);
    update(&mut app, 3);
    let names = ["shoot", "stab", "on_hit", "on_death"];
    assert_eq!(
        names.map(|name| last_frame(&app, name)),
        [1111, 1110, 220, 2000]
    );
    let in_rows = rows(&app).map(|row| row.last_frame);
    assert_eq!(in_rows.sum::<u64>(), 2221);
    assert_eq!(audit(&app).system("on_death").unwrap().runs, 6);
    assert_eq!(audit(&app).call_sites("on_death")[0].total, 6000);
    assert!(audit(&app).to_string().contains("on_death (observer)"));
}

fn every_kind_of_observer_behaves_as_with_no_audit() {
    #[derive(Resource, Default)]
    struct Log(Vec<String>);
    #[derive(EntityEvent)]
    struct Poke(Entity);
    #[derive(Component)]
    struct Armor;

    fn poked(_: On<Poke>, mut count: Local<u32>, mut log: ResMut<Log>) {
        *count += 1;
        log.0.push(format!("poke {}", *count));
    }
    fn armored(_: On<Add<Armor>>, mut log: ResMut<Log>) {
        log.0.push("armor".into());
    }
    fn one_armored(_: On<Add<Armor>>, mut commands: Commands) {
        commands.queue(|world: &mut World| world.resource_mut::<Log>().0.push("one".into()));
    }
    fn never(_: On<Poke>) {
        panic!("its condition is false");
    }

    let play = |mut app: App| {
        app.init_resource::<Log>().update();
        let world = app.world_mut();
        let [a, b, c] = [(); 3].map(|()| world.spawn_empty().id());
        let watcher = (world.spawn(Observer::new(poked).with_entities([a, b]))).id();
        world.add_observer(never.run_if(|| false));
        let global = world.add_observer(armored).id();
        world.entity_mut(c).observe(one_armored);
        for target in [a, b, c] {
            world.trigger(Poke(target));
            world.entity_mut(target).insert(Armor);
            world.flush();
        }
        world.despawn(global);
        world.spawn(Armor);
        // An observer lasts until the last entity that it watches is gone.
        world.despawn(a);
        world.trigger(Poke(b));
        world.despawn(b);
        world.flush();
        assert!(world.get_entity(watcher).is_err());
        app.update();
        let rows = app.world().get_resource::<AllocationAudit>().map(|audit| {
            ["poked", "armored", "one_armored"].map(|name| audit.system(name).unwrap().runs)
        });
        (app.world().resource::<Log>().0.join(", "), rows)
    };
    let expected = "poke 1, armor, poke 2, armor, armor, one, poke 3";
    assert_eq!(play(App::new()), (expected.into(), None));
    assert_eq!(play(audited_app()), (expected.into(), Some([3, 3, 1])));
}

fn a_module_budget_counts_an_observer_once_whoever_triggers_it() {
    let mut app = App::new();
    fight(&mut app);
    let gate = AllocationGate::new(5)
        .with_module_budget("counted::observers::combat", 0)
        .with_system_budget("on_hit", 0);
    let Err(GateError::OverBudget { overruns, .. }) = gate.run(&mut app) else {
        panic!("it allocates");
    };
    assert_eq!(
        [overruns[0].worst_frame, overruns[1].worst_frame],
        [221, 220]
    );
}
