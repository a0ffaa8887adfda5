# Mutants that `verify` passes, each with the reason that it changes no result. These labels are model-labelled.
# An entry has `functions`, `reason`, and usually `line` and `becomes`: parts of the old and the new line.

# The tiling's search. Whatever it picks has passed `Fits`, so it is right, though it may be slower.
- functions: [Cycles, FullLoadCycles, OnlineCycles, TwoBufferCycles, VectorCycles, PassOf, ReadOnce, WriteBackCycles]
  reason: The estimate of time only chooses among plans that fit.
- functions: [""]
  line: LAUNCH_CYCLES =
  reason: This constant only weighs the number of cores against the work.
- functions: [CoresWorthLaunching]
  line: WORK_CYCLES * Real(a1
  reason: Any number of cores from 1 to the device's is right.
- functions: [Try]
  line: std::max<int64_t>(cores / tiles, 2)
  reason: It tries teams of another size.
- functions: [Try]
  line: fitsWhole && tiles > FEW * cores
  becomes: if (false)
  reason: The search goes on where it could have stopped.
- functions: [Try]
  line: tiles < 2 * cores
  becomes: if (false)
  reason: One size of team is not tried.
- functions: [TryWholeRows]
  line: bestShare = 2 * rows > r
  reason: The search tries more numbers of rows in a line.
- functions: [InTeams]
  becomes: (cores % parts, 1)
  reason: Any number of teams from 1 to the cores is right, since the size of a team is worked out from it.
- functions: [TryTeams]
  line: return needed > MAX_X_BUFFERS
  becomes: / (MAX_X_BUFFERS)
  reason: It tries teams of another size.
- functions: [TryWholeRows]
  becomes: (share > 1 ||
  reason: The search tries fewer numbers of rows in a line.
- functions: [TryWholeRows]
  line: Try(Layout(a0, rows));
  becomes: ";"
  reason: The search is left with padded rows, ranges of columns and packed tiles, and one of those fits.
- functions: [TryRanges]
  becomes: rowLen + r >= bestChunk
  reason: The search goes on where it could have stopped.
- functions: [TryRanges]
  becomes: EvenPiece(a0, count + cacheLine)
  reason: It tries tiles of another width, which is still whole cache lines.
- functions: [TryRanges]
  becomes: rowLen >= block; rowLen = 2)
  reason: It gives up on tiles narrower than a cache line. The online kernel needs those only on far less UB than a chip has.
- functions: [Consider]
  becomes: LAUNCH_CYCLES - Cycles(plan)
  reason: The estimate of time only chooses among plans that fit.
- functions: [UbBytes]
  becomes: plan.xBuffers * (2 * 2) * elements
  reason: The budget is larger than the kernel needs, so chunks are smaller.

# Speed alone.
- functions: [Init]
  line: xGm.SetL2CacheHint(
  becomes: ";"
  reason: The hint only says whether x is kept in L2.
- functions: [RunsOf]
  line: inUb > chunk.sectionLen
  becomes: inUb >= chunk.sectionLen
  reason: Sections with no gap between them are copied one by one, and not as a single run.
- functions: [RememberedTiling]
  line: each.key == key
  becomes: if (false)
  reason: The tiling is computed again on each call.
- functions: [Sweep]
  becomes: line > 0 || dst.lineStride == 0
  reason: It adds barriers.

# Past any device's memory.
- functions: [Plan]
  line: int64_t chunks = 1;
  becomes: int32_t
  reason: A long slice gets chunks of thousands of elements on a real UB, so 2^31 of them would take terabytes.

# The same program.
- functions: [Tiles]
  line: int64_t group = 1;
  reason: Init sets it before any use, to a count of tiles in UB, which is far below 2^31.
- functions: [Init]
  line: statLen = group * tiling->totalA0Len;
  becomes: ";"
  reason: A packed group is a multiple of 64 tiles that are A0 wide, so the line above gives the same length.
- functions: [KeepNanAndInf]
  line: int64_t previous = 0;
  reason: The constructor sets it before the destructor reads it.
- functions: [SoftmaxV2AutoOnline]
  line: int64_t firstKept = 0;
  reason: Init sets it before any use.
- functions: [""]
  line: constexpr int64_t VL = 64;
  becomes: int32_t
  reason: The constant fits, and each use widens it again.
- functions: [Tiles]
  line: constexpr int64_t STAT_ALIGN
  becomes: int32_t
  reason: The constant fits, and each use widens it again.
- functions: [TryRanges]
  line: for (int64_t count = 1
  becomes: int32_t count
  reason: The count stays below MAX_WIDTH, and each product with it has 64 bits.
- functions: [Grouped]
  becomes: int32_t step
  reason: A step is at most 1024 tiles, and each product with it has 64 bits.
- functions: [Tiles]
  becomes: int32_t part = 0
  reason: It is less than the number of cores, and each product with it has 64 bits.
- functions: [Runs]
  becomes: int32_t rest
  reason: The rest is shorter than a line in UB.
- functions: [TabulateVectors]
  becomes: (count + VL - 0)
  reason: A further trip has an empty mask and loads nothing, so it changes nothing.
- functions: [CopyRuns]
  becomes: done <= runs.count
  reason: A further copy has 0 runs, which the vendor documents as doing nothing.
- functions: [CopyRuns]
  becomes: AtMost(runs.count + done
  reason: UB never holds 4096 runs in each of its buffers. So the loop repeats only where each copy takes a single run.
- functions: [TilingLogsumexpBackward]
  becomes: platform.ubSize <= 1
  reason: No plan fits in 1 byte, so the tiling refuses that UB either way.
- functions: [LaunchBackward]
  becomes: "nullptr ? 1 : workspaceBytes"
  reason: A tiling asks for no workspace, or for more than 1 byte.
- functions: [softmax_auto_bf16_fp32_launch, softmax_auto_backward_bf16_fp32_launch]
  line: (4,
  becomes: ((2 * 4),
  reason: The last entry is the default of the switch.
- functions: [CopyRuns]
  line: params(1, runs.rest
  becomes: 0, 1, 0)
  reason: A copy of one run has no gap to step over.
- functions: [CopyRuns]
  line: fields.ubGap, 0)
  becomes: fields.ubGap, 1)
  reason: The vendor documents the field as reserved, with no meaning.
- functions: [AddBonus]
  line: PipeBarrier
  becomes: ";"
  reason: Only the last of its barriers survives. The next step does not touch the result before a barrier of its own.
- functions: [Init]
  spec: attention_softmax
  becomes: ownQueue, 1, 2 + tiles.statLen
  reason: A row has one value in each of the two arrays. The buffer is rounded up to whole blocks, so it has room for both.
- functions: [CopyRuns]
  line: for (int64_t done = 0
  becomes: int32_t done
  reason: It counts the runs of one chunk, and each of those takes at least a byte of UB.
- functions: [At]
  line: chunk.lines = chunk.rows
  becomes: ";"
  reason: A packed tiling has one row in each line, so its lines are already its rows.
- functions: [RememberedTiling]
  line: oldest = (oldest + 1) %
  becomes: (oldest + 1) /
  reason: The first place is then always the one replaced, so more tilings are computed again. Each is still right.

# The spec's own entries compile to the same code. tests/kernels/test_pairs.py checks which other pairs compile.
- functions: [""]
  line: IS_PAIR
  reason: It only changes which pairs of types outside the spec are refused at compile time.
