BENCH_FLAGS = -std=gnu17 -D_GNU_SOURCE -O2 -isystem $(BUILD)/bench $(WARNINGS)

.PHONY: bench bench-programs
bench-programs: all $(BUILD)/bench/workload $(BUILD)/bench/workload-fp $(BUILD)/bench/floor

$(BUILD)/bench/workload-fp: BENCH_FLAGS += -fno-omit-frame-pointer
$(BUILD)/bench/workload $(BUILD)/bench/workload-fp: tools/bench/workload.c
	@mkdir -p $(@D)
	$(CC) $(BENCH_FLAGS) -o $@ $<

$(BUILD)/bench/instances: tools/bench/instances.cc
	@mkdir -p $(@D)
	$(CXX) -O0 -g -o $@ $<

$(BUILD)/bench/floor.skel.h: tools/bench/floor.bpf.c tools/bench/floor.h
	@mkdir -p $(@D)
	$(CLANG) $(BPF_FLAGS) -c -o $(@D)/floor.bpf.o $<
	$(BPFTOOL) gen skeleton $(@D)/floor.bpf.o name floor >$@

$(BUILD)/bench/floor: tools/bench/floor.c $(BUILD)/bench/floor.skel.h
	$(CC) $(BENCH_FLAGS) -o $@ $< -lbpf

# The peers need tracefs, which is mounted for them alone.
bench:
	@tools/setup bench
	@$(MAKE) $(IN_PARALLEL) bench-programs $(BUILD)/bench/instances
	@BUILD=$(BUILD) unshare -m sh -c 'mountpoint -q /sys/kernel/tracing || \
		mount -t tracefs tracefs /sys/kernel/tracing; exec /usr/bin/python3 -B tools/bench $(JOBS)'
