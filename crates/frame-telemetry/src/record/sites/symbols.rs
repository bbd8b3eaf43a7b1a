//! Reads the program's symbols and debug information.

use std::ptr;

use crate::report::{CodeLocation, names};

/// A function that is running at some address.
pub(super) struct Function {
    /// Its file is as the debug information gives it.
    pub(super) location: CodeLocation,
    /// The crate that defines it, if its symbol says.
    pub(super) home: Option<String>,
}

impl Function {
    pub(super) fn is_rust(&self) -> bool {
        match &self.location.file {
            Some(file) => file.ends_with(".rs"),
            None => self.location.function.contains("::"),
        }
    }
}

/// The functions at a return address, innermost first. There are several if some were inlined.
pub(super) fn functions_at(address: usize) -> Vec<Function> {
    let mut functions = Vec::new();
    backtrace::resolve(ptr::with_exposed_provenance_mut(address), |symbol| {
        let name = symbol.name().map(|name| format!("{name:#}"));
        let function = in_rusts_spelling(&name.unwrap_or_default());
        let mangled = symbol.name().and_then(|name| name.as_str());
        let home = mangled.and_then(|mangled| defining_crate(mangled, &function));
        functions.push(Function {
            home: home.map(str::to_owned),
            location: CodeLocation {
                function,
                file: symbol.filename().map(|file| file.display().to_string()),
                line: symbol.lineno().filter(|&line| line > 0),
            },
        });
    });
    functions
}

/// MSVC's debug information numbers what has no name, as in `game::impl$2::update::closure$0`.
fn in_rusts_spelling(function: &str) -> String {
    let segments = function.split("::").map(|segment| {
        let (kind, number) = segment.split_once('$').unwrap_or_default();
        let rest = number.trim_start_matches(|c: char| c.is_ascii_digit());
        match kind {
            "closure" | "closure_env" | "async_block" | "async_fn" => {
                format!("{{{{closure}}}}{rest}")
            }
            "impl" => format!("{{{{impl}}}}{rest}"),
            _ => segment.to_owned(),
        }
    });
    segments.collect::<Vec<_>>().join("::")
}

/// Whether a name that comes with no file can be believed. Where a function has no symbol, some
/// systems give the nearest one that there is. MSVC keeps only public symbols without debug
/// information, and elsewhere this function looks itself up.
#[inline(never)]
pub(super) fn bare_names_are_right() -> bool {
    // A return address is looked up as the byte before it.
    let functions = functions_at((bare_names_are_right as *const ()).expose_provenance() + 1);
    let is_this = |it: &Function| it.location.function.contains("bare_names_are_right");
    !cfg!(target_env = "msvc") && functions.iter().any(is_this)
}

/// The crate that holds the code of a v0 symbol. The demangled name leaves out where an `impl` is:
/// `<str>::to_uppercase` and `<game::Ship as ToString>::to_string` are both in `alloc`.
fn defining_crate<'a>(mangled: &'a str, demangled: &'a str) -> Option<&'a str> {
    fn without_disambiguator(rest: &str) -> Option<&str> {
        match rest.strip_prefix('s') {
            Some(number) => number.split_once('_').map(|(_, rest)| rest),
            None => Some(rest),
        }
    }
    // Each kind of path starts with the path that it is nested in, down to the crate's root.
    let mut rest = (mangled.strip_prefix("_R")).or_else(|| mangled.strip_prefix("__R"))?;
    loop {
        let (tag, after) = rest.split_at_checked(1)?;
        rest = match tag {
            "N" => after.get(1..)?,
            "I" => after,
            "M" | "X" => without_disambiguator(after)?,
            // A trait's provided method is in the trait's crate.
            "Y" => return names::paths(demangled).last()?.split("::").next(),
            "C" => {
                let name = without_disambiguator(after)?;
                let (len, name) = name.split_at(name.find(|c: char| !c.is_ascii_digit())?);
                let name = name.strip_prefix('_').unwrap_or(name);
                return name.get(..len.parse().ok()?);
            }
            _ => return None,
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn msvcs_numbered_names_read_as_they_do_elsewhere() {
        assert_eq!(
            in_rusts_spelling("game::impl$12::fire::closure$0<game::aim::closure_env$1,tuple$<> >"),
            "game::{{impl}}::fire::{{closure}}<game::aim::{{closure}},tuple$<> >"
        );
    }

    #[test]
    fn a_v0_symbol_belongs_to_the_crate_that_holds_its_code() {
        for (mangled, expected) in [
            ("_RNvMs_NtCs1a_5alloc3stre12to_uppercase", Some("alloc")),
            ("_RINvNtCs1a_4game2ai5thinkhE", Some("game")),
            (
                "_RNvXs2_NtC5alloc6stringNtC4game4ShipNtNtC5alloc6string8ToString9to_string",
                Some("alloc"),
            ),
            (
                "_RNvYNtC4game5ShipsNtNtC4core4iter8Iterator7collect",
                Some("core"),
            ),
            ("_ZN4game5think17h0123456789abcdefE", None),
            ("_RNvC9game", None),
            ("_RN", None),
        ] {
            let demangled = format!("{:#}", backtrace::SymbolName::new(mangled.as_bytes()));
            assert_eq!(defining_crate(mangled, &demangled), expected, "{demangled}");
        }
    }
}
