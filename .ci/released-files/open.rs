//! Opens the files that the first release wrote, for `.ci/released`. Never edit or remake them.
//!
//! The argument is this folder. The working folder holds that release's source, and the `run.json`
//! and `comparison.json` of today's demo.

use std::{env, fs, mem::discriminant, path::Path};

use frame_telemetry::{AuditReport, Report};
use serde_json::Value;
use streaming_budget::{PackedRecords, Region};

/// Checks that `new` has every field of `old`, and that `same` holds for each plain value.
fn assert_keeps(path: &str, old: &Value, new: &Value, same: fn(&Value, &Value) -> bool) {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => {
            for (key, old) in old {
                let path = format!("{path}.{key}");
                let new = new.get(key).unwrap_or_else(|| panic!("{path} is gone"));
                assert_keeps(&path, old, new, same);
            }
        }
        (Value::Array(old), Value::Array(new)) => {
            let lengths_agree = same(&old.len().into(), &new.len().into());
            let is_emptied = new.is_empty() && !old.is_empty();
            assert!(lengths_agree && !is_emptied, "{path} has changed length");
            for (index, (old, new)) in old.iter().zip(new).enumerate() {
                assert_keeps(&format!("{path}[{index}]"), old, new, same);
            }
        }
        _ => assert!(same(old, new), "{path} was {old}, and is {new}"),
    }
}

fn main() {
    let folder = env::args_os().nth(1).unwrap();
    let released = |name: &str| fs::read_to_string(Path::new(&folder).join(name)).unwrap();
    let check = |name: &str, today: String, same| {
        let [old, new] =
            [released(name), today].map(|it| serde_json::from_str::<Value>(&it).unwrap());
        assert_eq!(old["format"], 1, "{name}");
        assert_keeps(name, &old, &new, same);
    };

    // Reading a report and writing it again loses nothing.
    let report = Report::from_json(&released("report.json")).unwrap();
    check("report.json", report.to_json(), Value::eq);
    let audit = AuditReport::from_json(&released("audit.json")).unwrap();
    check("audit.json", audit.to_json(), Value::eq);

    // Only users' scripts read these two, so today's must have the same fields and types.
    for name in ["run.json", "comparison.json"] {
        let today = fs::read_to_string(name).unwrap();
        check(name, today, |old, new| {
            discriminant(old) == discriminant(new)
        });
    }

    // That release's own tests show that its writer makes this file, byte for byte.
    let table = fs::read("crates/streaming-budget/tests/records/version-1.rtab").unwrap();
    let (head, _) = Region::with_capacity(4096).split();
    let block = head
        .try_alloc(table.len())
        .unwrap()
        .load(&table[..])
        .unwrap();
    let floats = [1.0_f32, 2.0].map(f32::to_le_bytes).concat();
    let expected: [(usize, &[u8]); 3] = [(0, b"wolf!"), (2, b""), (3, &floats)];
    assert!(PackedRecords::open(block).unwrap().iter().eq(expected));
}
