# make           builds build/bprobe and the library; installs nothing
# make ARCH=arm64   builds build/arm64/bprobe on x86-64; see tools/cross.mk
# make install   installs under PREFIX and DESTDIR; make uninstall undoes that
# make deb       builds a Debian package; make static builds one file that needs no library
# make test      installs what is missing, then runs every test, natively or in the VMs
# make matrix    runs every test on more kernels, and tries other compilers, libraries and releases
# make check     the quick subset: the unit tests, and the native tests that are not slow
# make soak      ten minutes of churn; see tests/fuzz/fuzz.mk for make fuzz and make sanitize
# make lint      formatting, static analysis, warnings under gcc and clang, includes, enums, arch
# make bench     measures bprobe beside its peers, as root; JOBS=... picks some of the rows
# make demo      installs what is missing, builds, and traces a little

OWN_ARCH := $(subst aarch64,arm64,$(shell uname -m))
ARCH := $(OWN_ARCH)
TRIPLET := $(subst arm64,aarch64,$(ARCH))-linux-gnu
ifneq ($(ARCH),$(OWN_ARCH))
include tools/cross.mk
endif

BUILD ?= build
CFLAGS ?= -O2 -g
CLANG ?= clang
HOSTCC ?= cc
# Ubuntu's own command is a wrapper, which fails unless the running kernel's tools are installed.
BPFTOOL ?= $(or $(lastword $(wildcard /usr/lib/linux-tools/*/bpftool)),$(shell PATH="$$PATH:/usr/sbin:/sbin" command -v bpftool),bpftool)
# Where arch_*.h are found.
ARCH_FOLDERS := -iquote src/arch/$(ARCH) -iquote bpf/arch/$(ARCH)

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 \
	-Wswitch-enum -Wno-format-nonliteral -Wno-missing-field-initializers $(WERROR)
SOURCE_FLAGS := -std=gnu17 -D_GNU_SOURCE -Iinclude -Isrc -iquote . $(ARCH_FOLDERS) \
	-isystem $(BUILD)/generated
BPF_FLAGS := -target bpf -mcpu=v3 -O2 -g -Wall -Wextra -Wswitch-enum $(WERROR) \
	-iquote . $(ARCH_FOLDERS) -Ivmlinux/$(ARCH) \
	-idirafter $(SYSROOT)/usr/include/$(TRIPLET) -idirafter /usr/include -fdebug-prefix-map=$(CURDIR)=.
LIBS := -lbpf -ldw -lelf -liberty -lz -lzstd -lm -pthread

LIB_SOURCES := $(filter-out src/cli/% src/arch/%,$(wildcard src/*/*.c src/*/*/*.c)) \
	$(wildcard src/arch/*.c src/arch/$(ARCH)/*.c)
CLI_SOURCES := $(wildcard src/cli/*.c)
LIB_OBJECTS := $(LIB_SOURCES:%.c=$(BUILD)/%.o)
CLI_OBJECTS := $(CLI_SOURCES:%.c=$(BUILD)/%.o) $(BUILD)/generated/tools.o $(BUILD)/generated/pages.o
SKELETON := $(BUILD)/generated/probe.skel.h

.DELETE_ON_ERROR:
.SECONDARY: $(patsubst bpf/%.c,$(BUILD)/generated/%.o,$(wildcard bpf/*.bpf.c))
.PHONY: all clean demo
all: $(BUILD)/bprobe

$(BUILD)/bprobe: $(CLI_OBJECTS) $(BUILD)/libbprobe.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

$(BUILD)/libbprobe.a: $(LIB_OBJECTS)
	rm -f $@
	$(AR) rcs $@ $^

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(SOURCE_FLAGS) -fPIC -fno-semantic-interposition $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

# The folders are listed so that a removed file is noticed.
$(BUILD)/generated/tools.o: share/tools $(sort $(wildcard share/tools/*.spec))
$(BUILD)/generated/pages.o: docs $(sort $(wildcard docs/*.md))
$(BUILD)/generated/tools.o $(BUILD)/generated/pages.o: tools/embed src/cli/embedded.h
	@mkdir -p $(@D)
	tools/embed embedded_$(basename $(@F)) $(filter %.spec %.md,$^) | $(CC) -Isrc -fPIC -xc -c -o $@ -

$(BUILD)/src/output/flamegraph.o: src/output/flamegraph.js
$(addprefix $(BUILD)/src/engine/load/,program.o settings.o sharing.o specialised.o): $(SKELETON)
$(BUILD)/src/engine/load/program.o: $(BUILD)/generated/lean.skel.h $(BUILD)/generated/direct.skel.h
$(BUILD)/src/engine/watch/modules.o: $(BUILD)/generated/modules.skel.h

# The link step drops the DWARF, and keeps the BTF.
$(BUILD)/generated/%.bpf.o: bpf/%.bpf.c Makefile $(BUILD)/close_loops $(wildcard bpf/*.* bpf/*/*.h bpf/arch/$(ARCH)/*.h vmlinux/$(ARCH)/*.h)
	@mkdir -p $(@D)
	$(CLANG) $(BPF_FLAGS) -c -o $@.full $<
	$(BPFTOOL) gen object $@.linked $@.full
	$(BUILD)/close_loops <$@.linked >$@

$(BUILD)/close_loops: tools/close_loops.c
	@mkdir -p $(@D)
	$(HOSTCC) -O1 $(WARNINGS) -o $@ $<

$(SKELETON): $(BUILD)/generated/probe.bpf.o
	$(BPFTOOL) gen skeleton $< name bprobe >$@

$(BUILD)/generated/%.skel.h: $(BUILD)/generated/%.bpf.o
	$(BPFTOOL) gen skeleton $< name bprobe_$* >$@

demo:
	tools/setup build
	$(MAKE) -j$$(nproc) all
	tools/demo

clean:
	rm -rf $(BUILD)

-include tests/tests.mk tests/fuzz/fuzz.mk tools/bench/bench.mk tools/ship/ship.mk
-include $(LIB_OBJECTS:.o=.d) $(CLI_OBJECTS:.o=.d)
