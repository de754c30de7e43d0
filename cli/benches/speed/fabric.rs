//! `berth layout` on what `ibnetdiscover` prints of a large fabric, and of one a tenth its size.

use crate::measure::{heading, ms, process, row};
use crate::support::Scratch;
use crate::support::topology::fabric;

pub fn run() {
    heading(&["Hosts with four rails", "File", "`berth layout`", "Peak memory"]);
    let [small, large] = [100, 1000].map(|racks| {
        let (scratch, text) = (Scratch::new(), fabric(racks, 8, 20));
        let whole = process(
            &["layout", &scratch.write("fabric.out", &text), "--nodes-per-block=20", "--blocks-per-domain=8"],
            0,
        );
        let megabytes = |count: f64| format!("{count:.0} MB");
        row(&[
            (racks * 20).to_string(),
            megabytes(text.len() as f64 / 1e6),
            ms(whole.milliseconds),
            megabytes(whole.peak_megabytes),
        ]);
        [whole.milliseconds, whole.peak_megabytes]
    });
    row(&[
        "Growth".into(),
        String::new(),
        format!("{:.1}x", large[0] / small[0]),
        format!("{:.1}x", large[1] / small[1]),
    ]);
}
