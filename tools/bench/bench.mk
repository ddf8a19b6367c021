BENCH_FLAGS = -std=gnu17 -D_GNU_SOURCE -O2 -isystem $(BUILD)/bench $(WARNINGS)

.PHONY: bench bench-programs
bench-programs: all $(BUILD)/bench/workload $(BUILD)/bench/workload-fp $(BUILD)/bench/floor

$(BUILD)/bench/workload-fp: BENCH_FLAGS += -fno-omit-frame-pointer
$(BUILD)/bench/workload $(BUILD)/bench/workload-fp: tools/bench/workload.c
	@mkdir -p $(@D)
	$(CC) $(BENCH_FLAGS) -o $@ $<

$(BUILD)/bench/crowd: tools/bench/crowd.c
	@mkdir -p $(@D)
	$(CC) $(BENCH_FLAGS) -pthread -o $@ $<

$(BUILD)/bench/instances: tools/bench/instances.cc
	@mkdir -p $(@D)
	$(CXX) -O0 -g -o $@ $<

$(BUILD)/bench/ballast.o: tools/bench/ballast.cc
	@mkdir -p $(@D)
	$(CXX) -std=c++17 -O0 -g -c -o $@ $<

$(BUILD)/bench/floor.skel.h: tools/bench/floor.bpf.c tools/bench/floor.h
	@mkdir -p $(@D)
	$(CLANG) $(BPF_FLAGS) -c -o $(@D)/floor.bpf.o $<
	$(BPFTOOL) gen skeleton $(@D)/floor.bpf.o name floor >$@

$(BUILD)/bench/floor: tools/bench/floor.c $(BUILD)/bench/floor.skel.h
	$(CC) $(BENCH_FLAGS) -o $@ $< -lbpf

# The peers need tracefs, and pinned sets a bpffs. Both are mounted for the benchmark alone.
bench:
	@tools/setup bench
	@$(MAKE) $(IN_PARALLEL) bench-programs $(addprefix $(BUILD)/bench/,crowd instances ballast.o)
	@BUILD=$(BUILD) unshare -m sh -c 'mount -t bpf bpf /sys/fs/bpf; mountpoint -q /sys/kernel/tracing || \
		mount -t tracefs tracefs /sys/kernel/tracing; exec /usr/bin/python3 -B tools/bench $(JOBS)'
