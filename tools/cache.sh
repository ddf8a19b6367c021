# shellcheck shell=bash
# Sourced by the tools: where downloads are kept, and how Debian packages get there uninstalled.

CACHE=${BPROBE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/bprobe}

say() { printf '%s: %s\n' "${0##*/}" "$*" >&2; }
die() { say "$@"; exit 1; }

# The package that a metapackage stands for today.
package_behind() {
	apt-cache depends "$1" | awk '$1 == "Depends:" { print $2; exit }' | grep . ||
		die "apt does not know $1; run apt-get update"
}

# download_package PACKAGE [APT_OPTION...]: prints the path of the file, which the caller removes.
download_package() {
	local package=$1
	shift
	mkdir -p "$CACHE/downloads"
	say "downloading $package into $CACHE"
	rm -f "$CACHE/downloads/$package"_*.deb
	(cd "$CACHE/downloads" &&
		apt-get -qq -o APT::Sandbox::User="$(id -un)" -o Acquire::Retries=3 "$@" download "$package" >&2) ||
		die "could not download $package"
	echo "$CACHE/downloads/$package"_*.deb
}

# unpack_package DIR PACKAGE [APT_OPTION...]
unpack_package() {
	local dir=$1 file
	shift
	file=$(download_package "$@")
	mkdir -p "$dir"
	dpkg-deb -x "$file" "$dir"
	rm "$file"
}

# use_own_lists deb|deb-src SUITE: sets OWN_LISTS to the options that make apt use those lists, and
# leave this machine's alone.
use_own_lists() {
	local apt=$CACHE/lists-$1-$2 mirror
	# shellcheck disable=SC2016 # apt's variable
	mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Codename: bookworm' | sed -n 1p)
	[ -n "$mirror" ] || die "apt has no Debian 12 mirror; run apt-get update"
	mkdir -p "$apt/sources" "$apt/lists/partial" "$apt/cache"
	echo "$1 [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $2 main" \
		>"$apt/sources/own.list"
	OWN_LISTS=(-o Dir::Etc::sourcelist=/dev/null -o "Dir::Etc::sourceparts=$apt/sources"
		-o "Dir::State::lists=$apt/lists" -o "Dir::Cache=$apt/cache"
		-o APT::Sandbox::User="$(id -un)")
	apt-get -qq "${OWN_LISTS[@]}" update >&2
}
