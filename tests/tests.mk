# Tests are found by where they are:
#   tests/unit/**/NAME.c        a cmocka program, linked with the library
#   tests/bats/native/*.bats    on this machine's kernel
#   tests/bats/vm/*.bats        on the kernels of tools/kernels.sh
#   tests/bats/vm/last/         there too, after all others, since they change the kernel for good
#   tests/bats/everywhere/      on all of those
#   tests/bats/builds/          only in `make matrix`: other compilers, libraries and distributions
#   tests/bats/soak/            only in `make soak`
#   tests/fixtures/NAME.c       becomes $(BUILD)/fixtures/NAME
#   tests/fixtures/**/*.mk      builds any other fixture, and adds it to FIXTURES

UNIT_SOURCES := $(shell find tests/unit -name '*.c')
UNIT_TESTS := $(UNIT_SOURCES:%.c=$(BUILD)/%)
FIXTURES := $(patsubst tests/%.c,$(BUILD)/%,$(wildcard tests/fixtures/*.c))
# From version 13, gcc -O2 unrolls small loops, and one call becomes two.
FIXTURE_FLAGS = -std=gnu17 -D_GNU_SOURCE -O2 -fno-unroll-loops -g -pthread $(WARNINGS)
FIXTURE_HEADERS := $(wildcard tests/fixtures/*.h)
IN_PARALLEL = --no-print-directory -s -j$$(nproc)

# Debian 12's jq takes ten times as long to start, which would add minutes to the tests.
FIXTURES += $(BUILD)/fixtures/bin/jq
$(BUILD)/fixtures/bin/jq:
	@mkdir -p $(@D)
	jq=$$(tools/fetch-newer jq) && ln -sf "$$jq" $@

# Later versions no longer fire the USDT probes of calls.
FIXTURES += $(BUILD)/fixtures/python3.11
$(BUILD)/fixtures/python3.11:
	@mkdir -p $(@D)
	root=$$(DEBIAN_ARCH=$(filter arm64,$(ARCH)) tools/fetch-root bookworm python3.11) && ln -sf "$$root/usr/bin/python3.11" $@

include tests/fixtures/compilers.mk $(shell find tests/fixtures -name '*.mk' ! -name compilers.mk)

ifeq ($(ARCH),arm64)
# These are written for x86, or are downloaded programs for it.
FIXTURES := $(filter-out $(addprefix $(BUILD)/fixtures/,entries blanks thirty_two services/strings \
	released/% bin/jq promtool source/lua harm/redis services/postgres sampling/pythons \
	$(addprefix contents/,shop-libc++ examples versions rustc-newest) services/homonyms-%++ services/usings-%++),$(FIXTURES))
UNIT_TESTS := $(filter $(BUILD)/tests/unit/bpf/%,$(UNIT_TESTS))
endif

.PHONY: test check matrix soak lint test-programs unit-tests arm64-programs tagged-programs
unit-tests: $(UNIT_TESTS) $(BUILD)/fixtures/orders
test-programs: all unit-tests $(FIXTURES)

$(UNIT_TESTS): %: %.o $(BUILD)/libbprobe.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS) -lcmocka
$(BUILD)/tests/unit/arch/x86_64/decoder: LIBS += -lZydis

$(BUILD)/fixtures/%: tests/fixtures/%.c $(FIXTURE_HEADERS)
	@mkdir -p $(@D)
	$(CC) $(FIXTURE_FLAGS) -o $@ $<

test: SUITES := unit native 6.1 6.12 newest 6.12-full $(WITH)
# Among the builds is all of `make test` on Debian 13, which has the other kinds of 6.12.
matrix: SUITES := unit native 6.1 newest 6.12-rt arm64-6.1 arm64-6.12 arm64-6.12-16k arm64-newest builds
check: SUITES := unit native
check: CHOICE := --quick
matrix: CHOICE := --matrix
test check matrix:
	@tools/setup test $(filter matrix,$@)
	@$(MAKE) $(IN_PARALLEL) SUITES='$(SUITES)' test-programs
	@$(if $(filter arm64-%,$(SUITES)),$(MAKE) $(IN_PARALLEL) SUITES='$(SUITES)' CHOICE=$(CHOICE) arm64-programs)
	@BUILD=$(BUILD) tools/run-tests $(CHOICE) $(SUITES)

arm64-programs:
	@tools/fetch-arm64 guest >/dev/null
	@$(MAKE) SUITES='$(SUITES)' ARCH=arm64 BUILD=$(BUILD)/arm64 $(if $(CHOICE),test-programs,tagged-programs)

# What the VM's tests with the tag arm64 need.
tagged-programs: all $(addprefix $(BUILD)/fixtures/,puppet judged usdt_forms services/frames sampling/settings \
	arm64/places arm64/sleeper-static contents/locals contents/locals.so $(addprefix harm/,plain contexts throwing endings-clang))

soak:
	@tools/setup test
	@$(MAKE) $(IN_PARALLEL) SUITES=6.12 test-programs
	@BUILD=$(BUILD) tools/soak

lint:
	@tools/setup lint
	@BUILD=$(BUILD) SOURCE_FLAGS='$(SOURCE_FLAGS)' BPF_FLAGS='$(BPF_FLAGS)' tools/lint $(CHECKS)

-include $(UNIT_TESTS:=.d)
