//! Quantities and versions as hosts hand them over.

use berth_cel::{Quantity, Version};

fn quantity(text: &str) -> Quantity {
    Quantity::parse(text).unwrap()
}

#[test]
fn a_quantity_prints_as_the_api_server_stores_it() {
    for (written, stored) in [
        ("81920Mi", "80Gi"),
        ("1.5Gi", "1536Mi"),
        ("0.5Ki", "512"),
        ("2000m", "2"),
        ("1.5", "1500m"),
        ("0.1n", "1n"),
        ("12e4", "120e3"),
        ("-0", "0"),
        (" 400G ", "400G"),
        ("16Ei", "9223372036854775807"),
    ] {
        assert_eq!(quantity(written).to_string(), stored);
    }
}

#[test]
fn order_and_arithmetic_agree_with_integers() {
    let units = [("n", 1), ("m", 1_000_000), ("", 1_000_000_000), ("Ki", 1_024_000_000_000), ("G", 10_i128.pow(18))];
    let mut random = fastrand::Rng::with_seed(1);
    let mut amount = || {
        let (count, (suffix, nanos)) =
            (random.i128(-2000..2000) << random.u8(..30), units[random.usize(..units.len())]);
        (quantity(&format!("{count}{suffix}")), count * nanos)
    };
    for _ in 0..2000 {
        let ((a, a_nanos), (b, b_nanos)) = (amount(), amount());
        assert_eq!(a.cmp(&b), a_nanos.cmp(&b_nanos), "{a} and {b}");
        assert_eq!(a.checked_sub(&b), Some(quantity(&format!("{}n", a_nanos - b_nanos))), "{a} - {b}");
    }
}

#[test]
fn a_huge_exponent_is_never_written_out() {
    let (huge, tiny) = (quantity("1e2000000000"), quantity("1e-2000000000"));
    assert!(quantity("-1e2000000000") < tiny && tiny < huge);
    assert_eq!(tiny, quantity("1n"));
    assert_eq!(huge.checked_sub(&tiny), None);
}

#[test]
fn a_loose_version_is_refused_with_its_strict_form() {
    assert_eq!(Version::parse("535.104.05").unwrap_err().help.as_deref(), Some("write `535.104.5`"));
    assert_ne!(Version::parse("1.2.3+a"), Version::parse("1.2.3+b"));
}
