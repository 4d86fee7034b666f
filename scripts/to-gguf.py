"""Usage: to-gguf.py OWNER/NAME OUT. Converts a SmolLM3 model on huggingface.co to an 8-bit GGUF file.

llama.cpp has a general converter, but its conda-forge package leaves it out.
"""

import json
import sys
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401 (importing it teaches numpy bfloat16)
from huggingface_hub import hf_hub_download
from safetensors import safe_open

model, target = sys.argv[1:]


def load(name):
    """Downloads and parses one of the model's JSON files."""
    return json.loads(Path(hf_hub_download(model, name)).read_bytes())


def tensors():
    """Yields the name and the data of each tensor."""
    for file in sorted(set(load("model.safetensors.index.json")["weight_map"].values())):
        with safe_open(hf_hub_download(model, file), "numpy") as weights:
            for key in weights.keys():
                yield key, weights.get_tensor(key).astype("float32")


config, tokenizer = load("config.json"), load("tokenizer.json")
# Other models would convert without an error and then produce nonsense.
if (config["model_type"], config["vocab_size"]) != ("smollm3", 128256):
    sys.exit(f"{model}: only SmolLM3 models can be converted")

out = gguf.GGUFWriter(target, "smollm3")
out.add_name(model)
out.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
out.add_block_count(config["num_hidden_layers"])
out.add_context_length(config["max_position_embeddings"])
out.add_embedding_length(config["hidden_size"])
out.add_feed_forward_length(config["intermediate_size"])
out.add_head_count(config["num_attention_heads"])
out.add_head_count_kv(config["num_key_value_heads"])
out.add_layer_norm_rms_eps(config["rms_norm_eps"])
out.add_rope_freq_base(config["rope_theta"])

vocab = tokenizer["model"]["vocab"] | {t["content"]: t["id"] for t in tokenizer["added_tokens"]}
tokens = sorted(vocab, key=vocab.get)
added = {
    t["content"]: gguf.TokenType.CONTROL if t["special"] else gguf.TokenType.USER_DEFINED
    for t in tokenizer["added_tokens"]
}
out.add_tokenizer_model("gpt2")
out.add_tokenizer_pre("llama-bpe")
out.add_token_list(tokens)
out.add_token_types([added.get(t, gguf.TokenType.NORMAL) for t in tokens])
out.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]])
out.add_bos_token_id(config["bos_token_id"])
out.add_eos_token_id(config["eos_token_id"])
out.add_add_bos_token(False)

names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.SMOLLM3, config["num_hidden_layers"])
head_size = config["hidden_size"] // config["num_attention_heads"]
q8 = gguf.GGMLQuantizationType.Q8_0
for key, data in tensors():
    name = names.get_name(key, try_suffixes=[".weight"])
    if key.endswith(("q_proj.weight", "k_proj.weight")):
        # Hugging Face rotates a head's two halves against each other; llama.cpp rotates neighbours.
        data = data.reshape(-1, 2, head_size // 2, data.shape[1]).swapaxes(1, 2).reshape(data.shape)
    if data.ndim == 1:
        out.add_tensor(name, data)
    else:
        out.add_tensor(name, gguf.quantize(data, q8), raw_dtype=q8)

out.write_header_to_file()
out.write_kv_data_to_file()
out.write_tensors_to_file()
out.close()
