"""fetch-model.py NAME FILE: downloads a SmolLM2 model from Hugging Face and writes it as an 8-bit GGUF file.

llama.cpp's own converter is not in its conda-forge package, and needs PyTorch.
"""

import json
import os
import re
import sys
import tempfile
from pathlib import Path

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

import gguf
import numpy as np
from huggingface_hub import snapshot_download

SOURCES = ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"]


def read_json(path):
    return json.loads(path.read_text(encoding="utf-8"))


def read_tensors(path):
    """The safetensors package cannot give bfloat16 to NumPy, but it is only the upper half of a float32."""
    with path.open("rb") as file:
        header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
        data = np.memmap(path, mode="r", offset=file.tell())
    header.pop("__metadata__", None)
    for name, tensor in header.items():
        if tensor["dtype"] != "BF16":
            sys.exit(f"{name} is {tensor['dtype']}, and only BF16 is supported")
        start, end = tensor["data_offsets"]
        halves = np.asarray(data[start:end]).view("<u2")
        yield name, (halves.astype(np.uint32) << 16).view(np.float32).reshape(tensor["shape"])


def add_shape(writer, config):
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def add_tokenizer(writer, config, folder):
    tokenizer = read_json(folder / "tokenizer.json")
    ids, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    special = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    tokens = sorted(ids, key=ids.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
    writer.add_token_merges([merge if isinstance(merge, str) else " ".join(merge) for merge in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(read_json(folder / "tokenizer_config.json")["chat_template"])


def add_weights(writer, config, folder):
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q": config["num_attention_heads"], "k": config["num_key_value_heads"]}
    q8 = gguf.GGMLQuantizationType.Q8_0
    for source, weights in read_tensors(folder / "model.safetensors"):
        # Transformers rotates the two halves of a head against each other, and llama.cpp rotates neighbours.
        if rotated := re.search(r"\.([qk])_proj\.", source):
            weights = weights.reshape(heads[rotated[1]], 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
        name = names.get_name(source, try_suffixes=[".weight"])
        if weights.ndim == 1:
            writer.add_tensor(name, weights)
        else:
            writer.add_tensor(name, gguf.quantize(weights, q8), raw_dtype=q8)


def fetch(name, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    # The file gets its name only when it is whole, so an interrupted run leaves nothing that a later one would trust.
    with tempfile.TemporaryDirectory(prefix="partial-", dir=target.parent) as scratch:
        folder = Path(snapshot_download(name, allow_patterns=SOURCES, local_dir=scratch))
        config = read_json(folder / "config.json")
        writer = gguf.GGUFWriter(folder / "model.gguf", "llama")
        writer.add_name(name)
        add_shape(writer, config)
        add_tokenizer(writer, config, folder)
        add_weights(writer, config, folder)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
        os.replace(folder / "model.gguf", target)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    fetch(sys.argv[1], Path(sys.argv[2]))
