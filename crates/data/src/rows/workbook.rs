//! A sheet of an `.xlsx` workbook, as tab-separated text with a line for each of its rows.

use std::{
    fs::File,
    io::{self, BufReader, Read},
    path::Path,
};

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx};
use embergraph_error::{Error, Result};
use embergraph_store::Texts;

use super::guarded::{DAMAGED, guarded};
use crate::bytes::limits::{TEXT_BYTES, check_unpacked};

/// Excel's own limits.
const ROW_LIMIT: u32 = 1 << 20;
const COLUMN_LIMIT: u32 = 1 << 14;

/// The filled cells of a sheet, with the row and the column of each.
#[derive(Default)]
struct Cells {
    places: Vec<(u32, u32)>,
    texts: Texts,
}

/// The sizes that an archive states may be false, so its members are unpacked to be measured.
fn check_size(file: &mut BufReader<File>, packed: u64) -> Result<(), String> {
    let mut zip = zip::ZipArchive::new(file).map_err(|cause| cause.to_string())?;
    let mut unpacked = 0;
    for index in 0..zip.len() {
        let mut member = zip.by_index(index).map_err(|cause| cause.to_string())?;
        while let length @ 1.. =
            io::copy(&mut member.by_ref().take(1 << 20), &mut io::sink()).map_err(|cause| cause.to_string())?
        {
            unpacked += length;
            check_unpacked(unpacked, packed, TEXT_BYTES)?;
        }
    }
    Ok(())
}

fn text_of(value: &DataRef) -> String {
    match value {
        DataRef::Int(number) => number.to_string(),
        DataRef::Float(number) => number.to_string(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => text.clone(),
        DataRef::SharedString(text) => (*text).into(),
        DataRef::Bool(value) => value.to_string(),
        // Below 1 it is a time of day.
        DataRef::DateTime(time) if time.is_duration() || time.as_f64() < 1.0 => time.as_f64().to_string(),
        DataRef::DateTime(time) => match time.to_ymd_hms_milli() {
            (year, month, day, 0, 0, 0, 0) => format!("{year}-{month:02}-{day:02}"),
            (year, month, day, hour, minute, second, milli) => {
                format!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}.{milli:03}")
            }
        },
        DataRef::Error(error) => error.to_string(),
        DataRef::Empty => String::new(),
    }
}

fn cells_of(book: &mut Xlsx<BufReader<File>>, sheet: &str, packed: u64) -> Result<Cells, String> {
    let (mut reader, mut cells) =
        (book.worksheet_cells_reader(sheet).map_err(|cause| cause.to_string())?, Cells::default());
    while let Some(cell) = reader.next_cell().map_err(|cause| cause.to_string())? {
        let (place @ (row, column), text) = (cell.get_position(), text_of(cell.get_value()));
        if row >= ROW_LIMIT || column >= COLUMN_LIMIT || cells.places.last().is_some_and(|&last| last >= place) {
            return Err(format!("the sheet {sheet:?} has a cell out of place"));
        }
        if !text.is_empty() {
            cells.places.push(place);
            cells.texts.push(&text);
            check_unpacked(cells.texts.joined.len() as u64, packed, TEXT_BYTES)?;
        }
    }
    Ok(cells)
}

fn as_text(Cells { places, texts }: &Cells, packed: u64) -> Result<Vec<u8>, String> {
    let columns = places.iter().map(|place| place.1);
    let (first, last) = (columns.clone().min().unwrap_or(0), columns.max().unwrap_or(0));
    let (mut text, mut texts, mut line) = (String::new(), texts.iter(), 0);
    for row in places.chunk_by(|a, b| a.0 == b.0) {
        text.extend((std::mem::replace(&mut line, row[0].0)..row[0].0).map(|_| '\n'));
        let mut column = first;
        for (place, cell) in row.iter().zip(&mut texts) {
            text.extend((std::mem::replace(&mut column, place.1)..place.1).map(|_| '\t'));
            match cell.contains(['"', '\t', '\r', '\n']) {
                true => text += &format!("\"{}\"", cell.replace('"', "\"\"")),
                false => text += cell,
            }
        }
        // A tab ends every row, so that one column of names with spaces stays one.
        text.extend((column..=last).map(|_| '\t'));
        check_unpacked(text.len() as u64, packed, TEXT_BYTES)?;
    }
    Ok(text.into_bytes())
}

/// The one sheet that is named for the edges or the nodes, or else the one that has cells.
pub(super) fn sheet(path: &Path, mut file: BufReader<File>, has_edges: bool) -> Result<Vec<u8>> {
    let packed = file.get_ref().metadata().map_err(Error::read(path))?.len();
    let words = if has_edges { ["edge", "link"] } else { ["node", "vert"] };
    let read = || {
        check_size(&mut file, packed)?;
        let mut book = Xlsx::new(file).map_err(|cause| format!("is no .xlsx workbook: {cause}"))?;
        let shown = book
            .sheets_metadata()
            .iter()
            .filter(|it| it.typ == SheetType::WorkSheet && it.visible == SheetVisible::Visible);
        let all = Vec::from_iter(shown.map(|sheet| sheet.name.clone()));
        let named =
            Vec::from_iter(all.iter().filter(|name| words.iter().any(|word| name.to_lowercase().contains(word))));
        let mut filled = None;
        for name in if named.is_empty() { all.iter().collect() } else { named } {
            let cells = cells_of(&mut book, name, packed)?;
            if !cells.places.is_empty() && filled.replace(cells).is_some() {
                return Err(format!("has the sheets {all:?}; call the one to read \"{}s\", and no other so", words[0]));
            }
        }
        as_text(&filled.unwrap_or_default(), packed)
    };
    guarded(DAMAGED, read).map_err(|reason| Error::format(path, reason))
}
