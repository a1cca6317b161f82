//! Embedding models, described by data.

use super::encoder::{Architecture, Quantization};

/// All that downloading and running a BERT sentence encoder needs to know of it.
pub struct ModelSpec {
    /// Identifies the model together with the way in which texts are embedded. Stored vectors
    /// record it, so they are made again when it changes.
    pub name: &'static str,
    /// A WordPiece vocabulary, as `tokenizer.json`.
    pub tokenizer: ModelFile,
    /// An ONNX file with quantized weights.
    pub weights: ModelFile,
    pub dimensions: usize,
    pub architecture: Architecture,
    /// The ids of the tokens that open and close a text.
    pub start_token: u32,
    pub end_token: u32,
    pub pooling: Pooling,
    /// The length of text that the model was trained on.
    pub max_tokens: usize,
    /// Text beyond this is not tokenized. It is more than `max_tokens` of any ordinary text.
    pub max_text_bytes: usize,
}

/// An encoder whose weights are a safetensors file.
pub struct EncoderSpec {
    pub weights: ModelFile,
    pub architecture: Architecture,
}

/// A Hugging Face repository at one commit.
pub struct Repository {
    pub name: &'static str,
    pub revision: &'static str,
    /// Where its files are kept, within the model folder.
    pub folder: &'static str,
}

/// One file of a model, pinned by its size and checksum.
pub struct ModelFile {
    pub repository: Repository,
    /// Its path within the model's repository.
    pub path: &'static str,
    pub bytes: u64,
    pub sha256: &'static str,
}

/// How the states of a text's tokens become one vector.
pub enum Pooling {
    /// Their mean, in which a stop word or a punctuation mark has `filler_weight` and any other
    /// token 1.
    Mean { filler_weight: f32 },
}

const MINILM_REPOSITORY: Repository = Repository {
    name: "Xenova/all-MiniLM-L6-v2",
    revision: "751bff37182d3f1213fa05d7196b954e230abad9",
    folder: "",
};

/// all-MiniLM-L6-v2, an English model. The index's vectors lie in its space.
pub const MINILM: ModelSpec = ModelSpec {
    name: "all-MiniLM-L6-v2 int8, 1",
    tokenizer: ModelFile {
        repository: MINILM_REPOSITORY,
        path: "tokenizer.json",
        bytes: 711_661,
        sha256: "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
    },
    weights: ModelFile {
        repository: MINILM_REPOSITORY,
        path: "onnx/model_quantized.onnx",
        bytes: 22_972_370,
        sha256: "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
    },
    dimensions: 384,
    architecture: Architecture {
        layers: 6,
        attention_heads: 12,
        first_position: 0,
        norm_epsilon: 1e-12,
        quantization: Quantization::EachText,
    },
    start_token: 101,
    end_token: 102,
    pooling: Pooling::Mean { filler_weight: 0.15 },
    max_tokens: 128,
    max_text_bytes: 2000,
};

const GRANITE_REPOSITORY: Repository = Repository {
    name: "ibm-granite/granite-embedding-107m-multilingual",
    revision: "d6cffd338414d6a1c1f5decfad5fec62eebc90d5",
    folder: "granite-embedding-107m-multilingual",
};

/// XLM-RoBERTa's vocabulary, which [`GRANITE`] and [`PARAPHRASE`] share.
pub const MULTILINGUAL_TOKENIZER: ModelFile = ModelFile {
    repository: GRANITE_REPOSITORY,
    path: "tokenizer.json",
    bytes: 9_081_382,
    sha256: "7fc9e475f2ac473f070052d92b0c46ec2b91d9cd672935feb6fd837a65d33f78",
};

/// A multilingual model that was trained to find texts for a query, in twelve languages.
pub const GRANITE: EncoderSpec = EncoderSpec {
    weights: ModelFile {
        repository: GRANITE_REPOSITORY,
        path: "model.safetensors",
        bytes: 214_000_232,
        sha256: "ae6f20cc5dc433041118c900b652d87532e1335dade78c37765f0b94d1161283",
    },
    architecture: Architecture {
        layers: 6,
        attention_heads: 12,
        first_position: 2,
        norm_epsilon: 1e-12,
        quantization: Quantization::EachToken,
    },
};

/// A multilingual model that was trained to give translations one vector, in fifty languages.
pub const PARAPHRASE: EncoderSpec = EncoderSpec {
    weights: ModelFile {
        repository: Repository {
            name: "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
            revision: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
            folder: "paraphrase-multilingual-MiniLM-L12-v2",
        },
        path: "model.safetensors",
        bytes: 470_641_600,
        sha256: "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b",
    },
    architecture: Architecture {
        layers: 12,
        attention_heads: 12,
        first_position: 0,
        norm_epsilon: 1e-12,
        quantization: Quantization::EachToken,
    },
};

/// A larger English model, which reranks the shortlist of a route.
pub const MPNET: EncoderSpec = EncoderSpec {
    weights: ModelFile {
        repository: Repository {
            name: "sentence-transformers/all-mpnet-base-v2",
            revision: "e8c3b32edf5434bc2275fc9bab85f82640a19130",
            folder: "all-mpnet-base-v2",
        },
        path: "model.safetensors",
        bytes: 437_971_872,
        sha256: "78c0197b6159d92658e319bc1d72e4c73a9a03dd03815e70e555c5ef05615658",
    },
    architecture: Architecture {
        layers: 12,
        attention_heads: 12,
        first_position: 2,
        norm_epsilon: 1e-5,
        quantization: Quantization::EachToken,
    },
};
