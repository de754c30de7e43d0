//! An `.xlsx` workbook as one CSV for each sheet, with a line for each row.

use std::collections::BTreeMap;
use std::io::{Cursor, Read, sink};

use calamine::{Data, Reader, SheetType, SheetVisible, Xlsx};

const MAX_UNPACKED_BYTES: u64 = 256 << 20;
/// Of one sheet, from its first cell to its last.
const MAX_CELLS: u64 = 1 << 25;
/// Between a workbook's name and a sheet's in the name of a [`crate::Source`].
pub const SHEET_SEPARATOR: &str = "#";

type Error = Box<dyn std::error::Error>;

/// The name and the text of each sheet that is not hidden.
pub(crate) fn sheets(bytes: &[u8]) -> Result<Vec<(String, String)>, Error> {
    check_size(bytes)?;
    let mut workbook = Xlsx::new(Cursor::new(bytes))?;
    let sheets = workbook.sheets_metadata().iter();
    let shown = sheets.filter(|sheet| sheet.visible == SheetVisible::Visible && sheet.typ == SheetType::WorkSheet);
    let names: Vec<_> = shown.map(|sheet| sheet.name.clone()).collect();
    names.into_iter().map(|name| Ok((name.clone(), as_csv(&mut workbook, &name)?))).collect()
}

/// The sizes that an archive declares may be false, so it is unpacked once.
fn check_size(bytes: &[u8]) -> Result<(), Error> {
    let (mut archive, mut left) = (zip::ZipArchive::new(Cursor::new(bytes))?, MAX_UNPACKED_BYTES);
    for index in 0..archive.len() {
        let size = std::io::copy(&mut archive.by_index(index)?.take(left + 1), &mut sink())?;
        left = left.checked_sub(size).ok_or(format!("it unpacks to more than {} MiB", MAX_UNPACKED_BYTES >> 20))?;
    }
    Ok(())
}

fn as_csv(workbook: &mut Xlsx<Cursor<&[u8]>>, name: &str) -> Result<String, Error> {
    let mut cells = BTreeMap::new();
    let mut reader = workbook.worksheet_cells_reader(name)?;
    while let Some(cell) = reader.next_cell()? {
        let text = Data::from(cell.get_value().clone()).to_string().replace(['\r', '\n'], " ");
        cells.extend((!text.is_empty()).then(|| (cell.get_position(), text)));
    }
    drop(reader);
    let (rows, columns) = cells.keys().fold((0, 0), |(rows, columns), at| (at.0.max(rows), at.1.max(columns)));
    let mut left = MAX_CELLS;
    let mut count = |rows: u32, columns: u32| {
        left = left.checked_sub((u64::from(rows) + 1).saturating_mul(u64::from(columns) + 1))?;
        Some(())
    };
    let too_large = || format!("its sheet `{name}` has more than {MAX_CELLS} cells");
    count(rows, columns).ok_or_else(too_large)?;
    // Only the first of some merged cells has their value.
    for area in workbook.merge_cells_by_sheet_name(name)? {
        let Some(text) = cells.get(&area.start).cloned() else { continue };
        let (start, end) = (area.start, (area.end.0.min(rows), area.end.1.min(columns)));
        count(end.0.saturating_sub(start.0), end.1.saturating_sub(start.1)).ok_or_else(too_large)?;
        for row in start.0..=end.0 {
            cells.extend((start.1..=end.1).map(|column| ((row, column), text.clone())));
        }
    }
    let mut writer = csv::Writer::from_writer(Vec::new());
    for row in 0..=rows {
        writer.write_record((0..=columns).map(|column| cells.get(&(row, column)).map_or("", String::as_str)))?;
        if writer.get_ref().len() as u64 > MAX_UNPACKED_BYTES {
            return Err(too_large().into());
        }
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}
