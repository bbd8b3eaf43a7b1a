//! The names and modules that stand for a system's path. Nothing here allocates.

use std::iter;

/// Each character of `name` with its index, and how many brackets are open before it.
fn nesting(name: &str) -> impl Iterator<Item = (usize, char, usize)> + Clone {
    name.char_indices().scan(0_usize, |depth, (index, c)| {
        let before = *depth;
        match c {
            '<' | '(' | '[' => *depth += 1,
            '>' if name[..index].ends_with('-') => {}
            '>' | ')' | ']' => *depth = depth.saturating_sub(1),
            _ => {}
        }
        Some((index, c, before))
    })
}

/// `path` and its last segments, each with and without the generic arguments at its end.
pub(super) fn names(path: &str) -> impl Iterator<Item = &str> {
    let outer = nesting(path).filter(|&(.., depth)| depth == 0);
    // Combined systems, such as `a::x && a::y`, answer only to their whole name.
    let is_combined = outer.clone().any(|(_, c, _)| c == ' ');
    let starts = (outer.clone())
        .filter(move |&(index, c, _)| !is_combined && c == ':' && path[..index].ends_with(':'))
        .map(|(index, ..)| index + 1);
    let arguments = outer.last().filter(|&(_, c, _)| c == '<' && !is_combined);
    iter::once(0).chain(starts).flat_map(move |start| {
        let bare = arguments.and_then(|(end, ..)| path.get(start..end));
        iter::once(&path[start..]).chain(bare.filter(|bare| !bare.is_empty()))
    })
}

/// The paths of the functions that `name` is made of, each up to its generic arguments. For a
/// trait's method, they are the paths of the type and of the trait.
pub(crate) fn paths(name: &str) -> impl Iterator<Item = &str> {
    let is_in_a_path = |c: char| c.is_alphanumeric() || "_:{}#".contains(c);
    // A function pointer's type names its parameters, and not the function.
    let is_a_pointer = name.starts_with("fn(") || name.starts_with("for<");
    let name = if is_a_pointer { "" } else { name };
    let mut open_arguments = 0_usize;
    let pieces = name.split_inclusive(move |c| !is_in_a_path(c));
    let paths = pieces.filter_map(move |piece| {
        let path = piece.trim_end_matches(|c| !is_in_a_path(c));
        let is_an_argument = open_arguments > 0;
        match &piece[path.len()..] {
            "<" if is_an_argument || !path.is_empty() => open_arguments += 1,
            ">" => open_arguments = open_arguments.saturating_sub(1),
            // The arrow of a function type closes nothing.
            "-" if is_an_argument => open_arguments += 1,
            _ => {}
        }
        Some(path).filter(|_| !is_an_argument)
    });
    paths.filter(|path| path.contains("::") && !path.starts_with("::"))
}

/// The prefixes of a path: `a::b::c` gives `a`, `a::b` and `a::b::c`.
pub(super) fn modules(path: &str) -> impl Iterator<Item = &str> {
    let ends = path.match_indices("::").map(|(end, _)| end);
    ends.chain([path.len()]).map(|end| &path[..end])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_system_is_in_the_modules_of_its_parts_and_not_of_its_arguments() {
        for (name, expected) in [
            ("game::ai::think", "game game::ai game::ai::think"),
            ("motor::extract<game::Ship>", "motor motor::extract"),
            ("a::f<fn() -> b::B, c::C>", "a a::f"),
            ("a::T<b::B>::tick", "a a::T"),
            ("<a::A as b::B<c::C>>::tick", "a a::A b b::B"),
            ("Pipe(a::x<c::C>, b::y)", "a a::x b b::y"),
            ("!a::x && b::y", "a a::x b b::y"),
            ("fn(a::Res<'_, b::B>)", ""),
            ("a::{{closure}}", "a a::{{closure}}"),
        ] {
            let modules: Vec<_> = paths(name).flat_map(modules).collect();
            assert_eq!(modules.join(" "), expected);
        }
    }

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
            let found = names(path).any(|own| own == name);
            assert_eq!(found, expected, "{name} for {path}");
        }
    }
}
