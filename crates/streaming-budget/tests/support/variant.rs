/// Asserts that a value is the given variant, with these fields. Tests cannot build one to compare
/// with, as variants may gain fields.
macro_rules! assert_variant {
    ($value:expr, $kind:ident::$variant:ident { $($field:ident: $expected:expr),* $(,)? }) => {{
        let expected = ($($expected,)*);
        match $value {
            $kind::$variant { $($field,)* .. } => assert_eq!(($($field,)*), expected),
            other => panic!("{other:?} is not {}", stringify!($variant)),
        }
    }};
}
