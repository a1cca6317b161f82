//! Joining pieces of JSON that were written earlier, without parsing them again.

use serde::Serialize;

/// Appends a value.
pub fn write(value: &(impl Serialize + ?Sized), json: &mut Vec<u8>) {
    serde_json::to_writer(json, value).expect("domain types have string keys");
}

/// Adds a member to the object that `json` ends with, which has a member already. The name must need
/// no escaping.
pub fn add_member(json: &mut Vec<u8>, name: &str, write_value: impl FnOnce(&mut Vec<u8>)) {
    json.pop();
    for piece in [",\"", name, "\":"] {
        json.extend_from_slice(piece.as_bytes());
    }
    write_value(json);
    json.push(b'}');
}

/// Appends an array.
pub fn write_array<T>(items: &[T], json: &mut Vec<u8>, write_item: impl Fn(&T, &mut Vec<u8>)) {
    json.push(b'[');
    for (at, item) in items.iter().enumerate() {
        json.extend((at > 0).then_some(b','));
        write_item(item, json);
    }
    json.push(b']');
}
