"""A quantised DeBERTa-v3 classifier in ONNX Runtime, built from safetensors with no torch."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from safetensors import safe_open

from ppcv.core.paraphrases.runtime import open_session

# `states` holds a row for each token. `distances` lists the buckets of relative position that the
# text has, and `pairs` gives each pair of tokens its place in that list.
_GRAPH = """
<ir_version: 9, opset_import: ["": 20, "com.microsoft": 1]>
classifier (float[T, W] embedded, int64[D] distances, int64[H, T, T] pairs) => (float[1, L] logits)
<int64[1] first = {{0}}, int64[3] by_head = {{0, {heads}, -1}}, int64[2] joined = {{0, -1}}>
{{
    states0 = LayerNormalization <epsilon = {epsilon:e}> (embedded, norm_weight, norm_bias)
    reversed_pairs = Transpose <perm = [0, 2, 1]> (pairs)
    {layers}
    summary = Gather (states{depth}, first)
    pooled = Gemm <transB = 1> (summary, pooler_weight, pooler_bias)
    activated = Gelu (pooled)
    logits = Gemm <transB = 1> (activated, classifier_weight, classifier_bias)
}}
"""
# Attention adds three scores: word to word, word to distance, and distance to word.
_LAYER = """
    q_rows# = Reshape (query#, by_head)
    k_rows# = Reshape (key#, by_head)
    v_rows# = Reshape (value#, by_head)
    q# = Transpose <perm = [1, 0, 2]> (q_rows#)
    k# = Transpose <perm = [1, 0, 2]> (k_rows#)
    v# = Transpose <perm = [1, 0, 2]> (v_rows#)
    words# = com.microsoft.FusedMatMul <transB = 1> (q#, k#)
    near_keys# = Gather <axis = 1> (distance_key#, distances)
    near_queries# = Gather <axis = 1> (distance_query#, distances)
    to_all# = com.microsoft.FusedMatMul <transB = 1> (q#, near_keys#)
    from_all# = com.microsoft.FusedMatMul <transB = 1> (k#, near_queries#)
    to_distance# = GatherElements <axis = 2> (to_all#, pairs)
    from_reversed# = GatherElements <axis = 2> (from_all#, reversed_pairs)
    from_distance# = Transpose <perm = [0, 2, 1]> (from_reversed#)
    sum# = Sum (words#, to_distance#, from_distance#)
    scores# = Mul (sum#, scale)
    attention# = Softmax (scores#)
    heads# = MatMul (attention#, v#)
    head_rows# = Transpose <perm = [1, 0, 2]> (heads#)
    context# = Reshape (head_rows#, joined)
    attended# = Add (mixed#, states#)
    middle# = LayerNormalization <epsilon = {epsilon:e}> (attended#, middle_weight#, middle_bias#)
    hidden# = Gelu (wide#)
    fed# = Add (narrow#, middle#)
    states{next} = LayerNormalization <epsilon = {epsilon:e}> (fed#, end_weight#, end_bias#)
"""
_LINEAR_MAP = """
    {output}# = com.microsoft.MatMulNBits
        <N = {outputs}, K = {inputs}, bits = 8, block_size = {block}, accuracy_level = 4>
        ({source}#, {output}_weight#, {output}_step#, "", "", {output}_bias#)
"""
# Weights and activations are quantised in blocks. With one scale for all, a few very large
# activations round the others away, and the large model is no better than the smallest.
_BLOCK = 64
# Each linear map of a layer: its output, its input, and its name among the weights.
_LINEAR = (
    ("query", "states", "attention.self.query_proj"),
    ("key", "states", "attention.self.key_proj"),
    ("value", "states", "attention.self.value_proj"),
    ("mixed", "context", "attention.output.dense"),
    ("wide", "middle", "intermediate.dense"),
    ("narrow", "hidden", "output.dense"),
)
_NORMS = (("middle", "attention.output.LayerNorm"), ("end", "output.LayerNorm"))


class Deberta:
    def __init__(self, config: Mapping[str, Any], path: str) -> None:
        self._config = config
        file: Any = safe_open(path, "numpy")
        self._file = file
        # Most of the file, so it stays on disk and is read a row at a time.
        self._words = file.get_slice("deberta.embeddings.word_embeddings.weight")
        self._session = open_session(self._build())

    @staticmethod
    def can_run(config: Mapping[str, Any]) -> bool:
        """Whether this config.json is DeBERTa-v3's, which shares its `model_type` with v2."""
        return (
            config.get("model_type") == "deberta-v2"
            and bool(config.get("share_att_key"))
            and not config.get("position_biased_input", True)
            and not config.get("conv_kernel_size")
        )

    def logits(self, token_ids: Sequence[int]) -> np.ndarray:
        """The classifier's logits for one text."""
        places = np.arange(len(token_ids))
        distances, pairs = np.unique(self._bucket(places[:, None] - places), return_inverse=True)
        words = [self._words[token_id : token_id + 1] for token_id in token_ids]
        feed = {
            "embedded": np.concatenate(words, dtype=np.float32),
            "distances": distances,
            "pairs": np.tile(pairs, (self._config["num_attention_heads"], 1, 1)),
        }
        return np.asarray(self._session.run(None, feed)[0][0])

    def _bucket(self, distance: np.ndarray) -> np.ndarray:
        """Each distance's bucket: one each for near distances, and a log scale for far ones."""
        span, longest = self._config["position_buckets"], self._config["max_position_embeddings"]
        near = span // 2
        growth = np.log(np.maximum(abs(distance), near) / near) / np.log((longest - 1) / near)
        size = np.minimum(abs(distance), near) + np.ceil(growth * (near - 1)).astype(int)
        return np.asarray(np.clip(np.sign(distance) * size + span, 0, 2 * span - 1))

    def _read(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """A layer's weight and bias, in float32."""
        weight, bias = (self._file.get_tensor(f"{name}.{part}") for part in ("weight", "bias"))
        return weight.astype(np.float32), bias.astype(np.float32)

    def _build(self) -> bytes:
        """The model as a serialised ONNX graph, with its linear maps quantised to 8 bits."""
        import onnx

        heads, depth = self._config["num_attention_heads"], self._config["num_hidden_layers"]
        epsilon = self._config["layer_norm_eps"]
        weights = {"scale": np.array((3 * self._config["hidden_size"] / heads) ** -0.5, np.float32)}
        for ours, theirs in (
            ("norm", "deberta.embeddings.LayerNorm"),
            ("pooler", "pooler.dense"),
            ("classifier", "classifier"),
        ):
            weights[f"{ours}_weight"], weights[f"{ours}_bias"] = self._read(theirs)
        distances = self._distance_embeddings()
        layers = []
        for layer in range(depth):
            prefix, text = f"deberta.encoder.layer.{layer}", _LAYER
            for ours, theirs in _NORMS:
                pair = self._read(f"{prefix}.{theirs}")
                weights[f"{ours}_weight{layer}"], weights[f"{ours}_bias{layer}"] = pair
            for output, source, theirs in _LINEAR:
                weight, bias = self._read(f"{prefix}.{theirs}")
                outputs, inputs = weight.shape
                blocks = weight.reshape(outputs, -1, _BLOCK)
                step = abs(blocks).max(axis=2, initial=1e-12) / 127
                levels = np.rint(blocks / step[..., None]) + 128
                weights[f"{output}_weight{layer}"] = levels.astype(np.uint8)
                weights[f"{output}_step{layer}"], weights[f"{output}_bias{layer}"] = step, bias
                text += _LINEAR_MAP.format(
                    output=output, source=source, outputs=outputs, inputs=inputs, block=_BLOCK
                )
                if output in ("query", "key"):
                    # In float32 the rounding depends on the threads, and moves scores by 0.01.
                    rows = (distances.astype(float) @ weight.T + bias).astype(np.float32)
                    by_head = rows.reshape(len(distances), heads, -1)
                    weights[f"distance_{output}{layer}"] = by_head.transpose(1, 0, 2)
            layers.append(text.format(epsilon=epsilon, next=layer + 1).replace("#", str(layer)))
        model = onnx.parser.parse_model(
            _GRAPH.format(heads=heads, epsilon=epsilon, depth=depth, layers="".join(layers))
        )
        # Each array is dropped once it is copied, to keep the peak of memory down.
        for name in list(weights):
            model.graph.initializer.append(onnx.numpy_helper.from_array(weights.pop(name), name))
        return bytes(model.SerializeToString())

    def _distance_embeddings(self) -> np.ndarray:
        """The embeddings of the distances' buckets, after their layer norm."""
        rows = self._file.get_tensor("deberta.encoder.rel_embeddings.weight").astype(np.float32)
        weight, bias = self._read("deberta.encoder.LayerNorm")
        spread = np.sqrt(rows.var(axis=1, keepdims=True) + self._config["layer_norm_eps"])
        return np.asarray((rows - rows.mean(axis=1, keepdims=True)) / spread * weight + bias)
