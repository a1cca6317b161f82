//! The data of server-sent events, in time linear in the stream however it is cut into chunks.

use std::mem::take;

use crate::model::without_bom;

/// A reader of server-sent events, which is given the stream a chunk at a time.
#[derive(Default)]
pub struct SseReader {
    line: Vec<u8>,
    data: Vec<u8>,
    after_carriage_return: bool,
}

impl SseReader {
    /// Reads a chunk, and returns the data of each event that it completes.
    pub fn push(&mut self, chunk: &[u8]) -> Vec<Vec<u8>> {
        let mut events = Vec::new();
        for &byte in chunk {
            match byte {
                b'\n' if self.after_carriage_return => {}
                b'\n' | b'\r' => events.extend(self.end_line()),
                _ => self.line.push(byte),
            }
            self.after_carriage_return = byte == b'\r';
        }
        events
    }

    /// Returns the last event, if the server closed the stream without ending it.
    pub fn finish(&mut self) -> Vec<Vec<u8>> {
        self.push(b"\r\r")
    }

    fn end_line(&mut self) -> Option<Vec<u8>> {
        let line = take(&mut self.line);
        let line = without_bom(&line);
        if let Some(data) = line.strip_prefix(b"data:") {
            self.data.extend(data.iter().chain(b"\n"));
        }
        let event = line.is_empty().then(|| take(&mut self.data))?;
        Some(event.trim_ascii().to_vec()).filter(|data| !data.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_are_the_same_for_any_line_ending_and_chunk_size() {
        let stream = "\u{feff}data: {\"a\":\ndata:1}\n\n: ping\n\nevent: x\ndata: é\n\ndata: last";
        for ending in ["\n", "\r\n", "\r"] {
            let stream = stream.replace('\n', ending);
            for size in 1..stream.len() {
                let mut reader = SseReader::default();
                let mut events: Vec<_> =
                    stream.as_bytes().chunks(size).flat_map(|chunk| reader.push(chunk)).collect();
                events.extend(reader.finish());
                assert_eq!(events, ["{\"a\":\n1}", "é", "last"].map(str::as_bytes));
            }
        }
    }
}
