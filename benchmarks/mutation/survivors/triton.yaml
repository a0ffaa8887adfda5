# Mutants that `verify` passes, each with the reason that it changes no result. These labels are model-labelled.
# An entry has `functions`, `reason`, and usually `line` and `becomes`: parts of the old and the new line.
- functions: [""]
  line: LONGEST_UNPEELED
  reason: It chooses between two schedules, and each takes any row of that length.
- functions: [""]
  line: CACHED_PLANS
  reason: A plan that is not cached is made again, with the same result.
- functions: [_auto_plan]
  line: least_bytes = 32
  reason: It moves the size at which the resident schedule gives way to a chunked one. Both take those sizes.
- functions: [_auto_plan]
  line: narrow_along_r
  reason: Strips change which thread holds a value, and never the value.
- functions: [_resident_plan]
  line: "best = "
  reason: The number of slices in a tile stays a power of two, and any such tile is right.
- functions: [_resident_plan]
  line: "narrowest = "
  reason: The number of slices in a tile stays a power of two, and any such tile is right.
- functions: [_resident_plan]
  line: if not layout.is_wide
  reason: It changes the limits on a tile's size. Too large a tile spills registers, which is slow but right.
- functions: [_resident_plan]
  line: narrowest > limit
  reason: Too large a tile spills registers, which is slow but right. Past 2^20 elements Triton refuses it with an error.
- functions: [_chunked_plan]
  line: "for_many_chunks = "
  reason: It changes the length of a chunk, and the number of chunks is computed from that afterwards.
- functions: [_chunked_plan]
  line: "for_busy_gpu = "
  reason: It changes how many parts are wanted. The next lines still keep a part between one chunk and one batch.
- functions: [_needs_peeling]
  line: layout.a0 > 1
  reason: Fewer rows are peeled. A row that is not peeled takes narrow accesses, which are right at any address.
- functions: [_needs_peeling]
  becomes: + layout.element_size
  reason: No row is peeled. A row that is not peeled takes narrow accesses, which are right at any address.
- functions: [_Layout]
  line: "read = "
  reason: "`is_wide` only sizes tiles and chooses a schedule. What a kernel assumes of alignment comes from `alignments`."
- functions: [_layout]
  line: dims[0][1] == 1
  reason: A single dim of rows may be A1 or A0. The kernels address both, and only the width of their accesses differs.
- functions: [_tiled]
  line: num_warps
  reason: The number of warps changes which thread holds a value, and never the value.
- functions: [_forward, _backward]
  line: ACCESS_BYTES == 0
  reason: It only sizes tiles and chooses a schedule. Triton checks a pointer's alignment itself, at each launch.
- functions: [_split_forward, _split_backward]
  becomes: torch.empty((2 * 2)
  reason: The workspace is larger than it need be.
- functions: [_max]
  becomes: keep_dims=False
  reason: A row of maxima broadcasts against [positions, slices] just as [1, slices] does.
- functions: [_online_backward_kernel]
  becomes: _load(y, ends, 1)
  reason: The padding of y is multiplied by that of dy, which is 0, and is never stored.
- functions: [enable]
  line: simplefilter
  reason: PyTorch then prints its warning that a kernel is overridden.
- functions: [_aten_forward, _aten_backward]
  becomes: new_empty(1,
  reason: PyTorch resizes its `out` tensor, with a warning.
