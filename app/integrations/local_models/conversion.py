"""Converts a Hugging Face checkpoint to a GGUF file."""

import json
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf.utility import LocalTensor, SafetensorsLocal
from numpy.typing import NDArray

from app.core.errors import InvalidInput

_QUANTISED = gguf.GGMLQuantizationType.Q8_0
_BLOCK_SIZE = gguf.GGML_QUANT_SIZES[_QUANTISED][0]
# llama.cpp knows each way of splitting text before BPE by a name.
_PRE_TOKENIZERS = {("Digits", "ByteLevel"): "smollm", ("ByteLevel",): "gpt-2"}


def convert(checkpoint: Path, target: Path) -> None:
    """Convert a Llama checkpoint in safetensors to an 8-bit GGUF file, without torch."""
    config = _read_json(checkpoint / "config.json")
    if config.get("model_type") != "llama" or config.get("rope_scaling"):
        raise _unsupported("its architecture is not plain Llama")
    shards = sorted(checkpoint.glob("*.safetensors"))
    if not shards:
        raise _unsupported("it has no safetensors weights")
    writer = gguf.GGUFWriter(target, "llama")
    _add_shape(writer, config)
    _add_tokenizer(writer, checkpoint, config["vocab_size"])
    for shard in shards:
        _add_weights(writer, shard, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    heads = config["num_attention_heads"]
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(config.get("num_key_value_heads", heads))
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_dimension_count(config["hidden_size"] // heads)
    writer.add_rope_freq_base(config.get("rope_parameters", config).get("rope_theta", 10_000))


def _add_tokenizer(writer: gguf.GGUFWriter, checkpoint: Path, size: int) -> None:
    tokenizer = _read_json(checkpoint / "tokenizer.json")
    splitter = tokenizer.get("pre_tokenizer") or {}
    stages = tuple(stage.get("type") for stage in splitter.get("pretokenizers", [splitter]))
    if stages not in _PRE_TOKENIZERS:
        raise _unsupported("its tokenizer is not of the SmolLM or GPT-2 kind")
    tokens = [f"[PAD{index}]" for index in range(size)]
    kinds = [gguf.TokenType.UNUSED] * size
    for token, index in tokenizer["model"]["vocab"].items():
        tokens[index], kinds[index] = token, gguf.TokenType.NORMAL
    for added in tokenizer.get("added_tokens", []):
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]], kinds[added["id"]] = added["content"], kind
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(_PRE_TOKENIZERS[stages])
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)
    gguf.SpecialVocab(checkpoint, load_merges=True).add_to_gguf(writer, quiet=True)


def _add_weights(writer: gguf.GGUFWriter, shard: Path, config: dict[str, Any]) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head_size = config["hidden_size"] // config["num_attention_heads"]
    for source_name, tensor in SafetensorsLocal(shard).tensors.items():
        name = names.get_name(source_name, try_suffixes=(".weight", ".bias"))
        if name is None:
            raise _unsupported(f"it has an unknown tensor, {source_name}")
        weights = _as_float32(tensor)
        if ".q_proj." in source_name or ".k_proj." in source_name:
            weights = _interleave_halves(weights, head_size)
        if weights.ndim == 2 and weights.shape[1] % _BLOCK_SIZE == 0:
            writer.add_tensor(name, gguf.quantize(weights, _QUANTISED), raw_dtype=_QUANTISED)
        else:
            writer.add_tensor(name, weights)


def _as_float32(tensor: LocalTensor) -> NDArray[np.float32]:
    if tensor.dtype not in ("BF16", "F16", "F32"):
        raise _unsupported(f"its weights are stored as {tensor.dtype}")
    values = gguf.dequantize(
        np.asarray(tensor.mmap_bytes()), gguf.GGMLQuantizationType[tensor.dtype]
    )
    return np.asarray(values, dtype=np.float32).reshape(tensor.shape)


def _interleave_halves(weights: NDArray[np.float32], head_size: int) -> NDArray[np.float32]:
    """Hugging Face rotates a head's two halves against each other; llama.cpp, adjacent pairs."""
    halves = weights.reshape(-1, 2, head_size // 2, *weights.shape[1:])
    return halves.swapaxes(1, 2).reshape(weights.shape)


def _read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError):
        raise _unsupported(f"it has no readable {path.name}") from None


def _unsupported(reason: str) -> InvalidInput:
    return InvalidInput(
        f"Ratchet cannot convert this model: {reason}. Name a GGUF file instead, as "
        "local:/path/to/model.gguf, or serve it elsewhere and use openai:NAME."
    )
