//! Which short names stand for a system's path.

/// Whether `name` is the last segments of `path`, with or without the generic arguments at its end.
pub(super) fn is_short_for(name: &str, path: &str) -> bool {
    let mut depth = 0_usize;
    let mut arguments_start = path.len();
    let (mut previous, mut segment_ends_with_name) = (' ', false);
    for (index, c) in path.char_indices() {
        match c {
            '<' | '(' | '[' => {
                if depth == 0 && c == '<' {
                    arguments_start = index;
                }
                depth += 1;
            }
            '>' | ')' | ']' if previous != '-' => depth = depth.saturating_sub(1),
            // Combined systems, such as `a::x && a::y`, answer only to their whole name.
            ' ' if depth == 0 => return false,
            ':' if depth == 0 && previous == ':' => {
                arguments_start = path.len();
                segment_ends_with_name |= path[index + 1..] == *name;
            }
            _ => {}
        }
        previous = c;
    }
    let before = path[..arguments_start].strip_suffix(name);
    segment_ends_with_name || before.is_some_and(|rest| rest.is_empty() || rest.ends_with("::"))
}

#[cfg(test)]
mod tests {
    use super::is_short_for;

    #[test]
    fn a_short_name_is_whole_trailing_segments() {
        for (name, path, expected) in [
            ("cull", "game::render::cull", true),
            ("render::cull", "game::render::cull", true),
            ("ull", "game::render::cull", false),
            ("render", "game::render::cull", false),
            ("", "game::render::cull", false),
            ("cull", "game::cull<game::Ship>", true),
            ("cull<game::Ship>", "game::cull<game::Ship>", true),
            ("cull", "game::cull<fn() -> a::B, c::D>", true),
            ("Ship", "game::cull<game::Ship>", false),
            ("Ship>", "game::cull<game::Ship>", false),
            ("tick", "game::Timer<game::Ship>::tick", true),
            ("Timer", "game::Timer<game::Ship>::tick", false),
            ("tick", "<game::A as game::B>::tick", true),
            ("y", "a::x && a::y", false),
            ("y", "Pipe(a::x, a::y)", false),
            ("épée", "jeu::épée", true),
        ] {
            assert_eq!(is_short_for(name, path), expected, "{name} for {path}");
        }
    }
}
