//! Embedding models, described by data.

/// All that downloading and running a BERT sentence encoder needs to know of it.
pub struct ModelSpec {
    /// Identifies the model together with the way in which texts are embedded. Stored vectors
    /// record it, so they are made again when it changes.
    pub name: &'static str,
    /// The Hugging Face repository, and the commit that the files are taken from.
    pub repository: &'static str,
    pub revision: &'static str,
    /// A WordPiece vocabulary, as `tokenizer.json`.
    pub tokenizer: ModelFile,
    /// An ONNX graph with the output `last_hidden_state`.
    pub weights: ModelFile,
    pub dimensions: usize,
    pub layers: usize,
    pub attention_heads: usize,
    /// The ids of the tokens that open and close a text.
    pub start_token: i32,
    pub end_token: i32,
    pub pooling: Pooling,
    /// The length of text that the model was trained on.
    pub max_tokens: usize,
    /// Text beyond this is not tokenized. It is more than `max_tokens` of any ordinary text.
    pub max_text_bytes: usize,
}

/// One file of a model, pinned by its size and checksum.
pub struct ModelFile {
    /// Its path within the model's repository.
    pub path: &'static str,
    pub bytes: usize,
    pub sha256: &'static str,
}

/// How the states of a text's tokens become one vector.
pub enum Pooling {
    /// Their mean, in which a stop word or a punctuation mark has `filler_weight` and any other
    /// token 1.
    Mean { filler_weight: f32 },
}

/// all-MiniLM-L6-v2, an English model. The index's vectors lie in its space.
pub const MINILM: ModelSpec = ModelSpec {
    name: "all-MiniLM-L6-v2 int8, 1",
    repository: "Xenova/all-MiniLM-L6-v2",
    revision: "751bff37182d3f1213fa05d7196b954e230abad9",
    tokenizer: ModelFile {
        path: "tokenizer.json",
        bytes: 711_661,
        sha256: "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
    },
    weights: ModelFile {
        path: "onnx/model_quantized.onnx",
        bytes: 22_972_370,
        sha256: "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
    },
    dimensions: 384,
    layers: 6,
    attention_heads: 12,
    start_token: 101,
    end_token: 102,
    pooling: Pooling::Mean { filler_weight: 0.15 },
    max_tokens: 128,
    max_text_bytes: 2000,
};
