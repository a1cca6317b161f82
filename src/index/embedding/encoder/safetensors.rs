//! Reading tensors from a safetensors file, whole or a row at a time.

use std::collections::HashMap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;

use anyhow::{Context, bail};
use parking_lot::Mutex;
use serde::Deserialize;

use super::dense::quantized;
use super::weights::{ModelWeights, QuantizedMatrix};

#[derive(Default, Deserialize)]
#[serde(default)]
struct TensorHeader {
    dtype: String,
    shape: Vec<usize>,
    data_offsets: (usize, usize),
}

/// An open file of named tensors.
pub struct Safetensors {
    file: Mutex<File>,
    headers: HashMap<String, TensorHeader>,
    data_start: usize,
}

impl Safetensors {
    /// Reads the file's header.
    pub fn open(mut file: File) -> anyhow::Result<Self> {
        let mut length = [0; 8];
        file.rewind()?;
        file.read_exact(&mut length)?;
        let (length, mut header) = (u64::from_le_bytes(length), Vec::new());
        (&file).take(length).read_to_end(&mut header)?;
        let headers = serde_json::from_slice(&header)?;
        Ok(Self { file: Mutex::new(file), headers, data_start: 8 + header.len() })
    }

    fn header(&self, name: &str) -> anyhow::Result<&TensorHeader> {
        self.headers.get(name).with_context(|| format!("the model has no tensor {name}"))
    }
}

impl ModelWeights for Safetensors {
    fn tensor(&self, name: &str) -> anyhow::Result<Option<Vec<f32>>> {
        self.headers.get(name).map(|header| self.rows(name, 0..header.shape[0])).transpose()
    }

    fn rows(&self, name: &str, rows: Range<usize>) -> anyhow::Result<Vec<f32>> {
        let TensorHeader { dtype, shape, data_offsets: (start, end) } = self.header(name)?;
        let row_bytes = (end - start) / shape[0];
        let read = |bytes: &mut [u8]| {
            let mut file = self.file.lock();
            file.seek(SeekFrom::Start((self.data_start + start + rows.start * row_bytes) as u64))?;
            file.read_exact(bytes)
        };
        match dtype.as_str() {
            "F32" => {
                let mut numbers = vec![0.0; rows.len() * row_bytes / size_of::<f32>()];
                read(bytemuck::cast_slice_mut(&mut numbers))?;
                Ok(numbers)
            }
            "BF16" => {
                let mut bytes = vec![0; rows.len() * row_bytes];
                read(&mut bytes)?;
                Ok(from_bfloat16(&bytes))
            }
            other => bail!("{name} holds {other}, which is not supported"),
        }
    }

    fn take_matrix(&mut self, layer: &str) -> anyhow::Result<QuantizedMatrix> {
        let name = format!("{layer}.weight");
        Ok(quantized(&self.required(&name)?, self.header(&name)?.shape[0]))
    }
}

/// Widens little-endian bfloat16 numbers.
pub fn from_bfloat16(bytes: &[u8]) -> Vec<f32> {
    let widen = |&[low, high]: &[u8; 2]| f32::from_bits((high as u32) << 24 | (low as u32) << 16);
    bytes.as_chunks().0.iter().map(widen).collect()
}
