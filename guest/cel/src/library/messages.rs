//! The protobuf well-known types that CEL can build, as in `google.protobuf.Int64Value{value: 1}`.

use std::rc::Rc;

use super::time::Timestamp;
use super::{OVERFLOW, Overload};
use crate::cost::Cost::Fixed;
use crate::map::Map;
use crate::meter::Cause;
use crate::value::Value::{self, Bool, Bytes, Double, Duration, Int, List, Null, Uint};

pub(crate) struct Message {
    /// Each field's name and type.
    pub(crate) fields: &'static [(&'static str, &'static str)],
    /// Takes a map of the fields that are set.
    pub(crate) constructor: Overload,
}

macro_rules! message {
    ($name:literal, $fields:expr, $ty:literal, $set:ident => $body:expr) => {
        Message {
            fields: $fields,
            constructor: overload!(concat!("google.protobuf.", $name), $ty, Fixed(10), [Value::Map($set)] => $body),
        }
    };
    ($name:literal, $field:literal, $ty:literal, $zero:expr) => {
        message!($name, &[($field, $ty)], $ty, set => field(set, $field, $zero)?)
    };
}

const TIME_FIELDS: &[(&str, &str)] = &[("seconds", "int"), ("nanos", "int")];
const JSON_FIELDS: &[(&str, &str)] = &[
    ("null_value", "int"),
    ("number_value", "double"),
    ("string_value", "string"),
    ("bool_value", "bool"),
    ("struct_value", "map<string, dyn>"),
    ("list_value", "list<dyn>"),
];

static MESSAGES: &[Message] = &[
    message!("BoolValue", "value", "bool", Bool(false)),
    message!("BytesValue", "value", "bytes", Bytes([].into())),
    message!("DoubleValue", "value", "double", Double(0.0)),
    message!("Int64Value", "value", "int", Int(0)),
    message!("UInt64Value", "value", "uint", Uint(0)),
    message!("StringValue", "value", "string", Value::text("")),
    message!("ListValue", "values", "list<dyn>", List([].into())),
    message!("Struct", "fields", "map<string, dyn>", Value::Map(Rc::default())),
    message!("Int32Value", &[("value", "int")], "int", set => Int(whole::<i32>(set, "value", Int(0))?.into())),
    message!("UInt32Value", &[("value", "uint")], "uint", set => Uint(whole::<u32>(set, "value", Uint(0))?.into())),
    message!("FloatValue", &[("value", "double")], "double", set => match field(set, "value", Double(0.0))? {
        Double(n) => Double((n as f32).into()),
        other => other,
    }),
    message!("Duration", TIME_FIELDS, "duration", set => {
        let (seconds, nanos) = time_fields(set)?;
        Duration(seconds.saturating_mul(1_000_000_000).saturating_add(nanos))
    }),
    message!("Timestamp", TIME_FIELDS, "timestamp", set => {
        let (seconds, nanos) = time_fields(set)?;
        Timestamp::utc(seconds, 0).plus(nanos)?
    }),
    message!("Value", JSON_FIELDS, "dyn", set => match set.entries().first() {
        None | Some((_, Int(_))) => Null,
        Some((_, value)) => value.clone(),
    }),
];

pub(crate) fn message(name: &str) -> Option<&'static Message> {
    MESSAGES.iter().find(|message| message.constructor.name == name)
}

/// A field's value, which must have the type of its `zero`.
fn field(set: &Map, name: &str, zero: Value) -> Result<Value, Cause> {
    match set.stored(&Value::text(name))? {
        Some(value) if value.type_name() == zero.type_name() => Ok(value.clone()),
        Some(_) => Err(Cause::Types),
        None => Ok(zero),
    }
}

fn whole<T: TryFrom<i128>>(set: &Map, name: &str, zero: Value) -> Result<T, Cause> {
    field(set, name, zero)?.whole_number().and_then(|n| n.try_into().ok()).ok_or(OVERFLOW)
}

fn time_fields(set: &Map) -> Result<(i64, i64), Cause> {
    Ok((whole(set, "seconds", Int(0))?, whole::<i32>(set, "nanos", Int(0))?.into()))
}
