# bats file_tags=host
# Source names of C++ and Rust symbols, with c++filt as the judge.
# shellcheck disable=SC2016 # mangled names have dollar signs
load ../helpers

# functions FILE...: their mangled functions, in the file "names".
functions() {
	needs nm c++filt "$@"
	{ nm --quiet "$@"; nm --quiet -D "$@"; } |
		awk '$2 ~ /^[TtWi]$/ && $3 ~ /^_[ZR]/ { sub(/@.*/, "", $3); print $3 }' | sort -u >names
}

# agrees_with_cxxfilt LANGUAGE LEAST: there are at least that many names, none is read differently,
# 95% are read, and 99.9% of those with no template or operator in their path.
agrees_with_cxxfilt() {
	"$BIN/unit/demangle" <names >ours
	c++filt --no-params --no-recurse-limit <names >full
	sed -E -f "$TOP/tests/fixtures/demangle/$1.sed" full >theirs
	paste names ours theirs full | awk -F '\t' -v least="$2" '
		{ plain = $4 !~ /<|operator/; plains += plain }
		$2 == $1 { next }
		{ read++; plains_read += plain }
		$4 == $1 { unjudged++; next }
		{ sub(/ \[clone .*/, "", $2) }
		$2 != $3 && differ++ < 10 { print $1 "\n  ours:   " $2 "\n  theirs: " $3 }
		END {
			printf "%d of %d read, %d of %d plain ones; %d differ, c++filt cannot read %d\n",
				read, NR, plains_read, plains, differ, unjudged
			exit differ || NR < least || read < 0.95 * NR || plains_read < 0.999 * plains || unjudged > NR / 100
		}'
}

# Each line of the input is a name and how it reads. A name alone must stay as it is.
read_as() {
	local name path
	while read -r name path; do
		same "$("$BIN/unit/demangle" <<<"$name")" "${path:-$name}"
	done
}

repeated() { printf "%$2s" '' | sed "s/ /$1/g"; }

@test "the functions of libstdc++ read as c++filt reads them" {
	needs g++
	functions "$(g++ -print-file-name=libstdc++.a)" "$(g++ -print-file-name=libstdc++.so)"
	agrees_with_cxxfilt c++ 4000
}

@test "the functions of node read as c++filt reads them" {
	needs node
	local node libraries
	node=$(command -v node)
	mapfile -t libraries < <(ldd "$node" | awk '/libnode/ { print $3 }')
	functions "$node" "${libraries[@]}"
	agrees_with_cxxfilt c++ 10000
}

@test "the functions of a Rust program read as c++filt reads them, and alike in both schemes" {
	for scheme in legacy v0; do
		functions "$FIXTURES/names.$scheme"
		agrees_with_cxxfilt rust 1000
		has '^names::handle$' ours
		has '^names::Cart::add$' ours
		has '^<names::Cart as names::Weigh>::weigh$' ours
	done
	has '^_R.*5names6handle' names
}

@test "each kind of C++ name has its spelling" {
	read_as <<-'END'
		_ZN4shop4Cart3addEi shop::Cart::add
		_ZNSt6vectorIiSaIiEE9push_backERKi std::vector::push_back
		_ZN4shop4CartIN1a1bEEC2Ev shop::Cart::Cart
		_ZNSsD1Ev std::basic_string::~basic_string
		_ZNK4shop4Cart4nameB5cxx11Ev shop::Cart::name
		_ZN4shopltIiEEbT_S1_ shop::operator<
		_ZNK4CartcvPKcEv Cart::operator char const*
		_ZN12_GLOBAL__N_14workEv (anonymous namespace)::work
		_ZZN4Cart3addEiENKUlRKiE0_clES1_ Cart::add::{lambda#2}::operator()
		_ZZ4mainE5count_0 main::count
		_ZN4shop3sumIJiiEEEDTfrplfp_EDpT_ shop::sum
		_Z4makeIiEDTgsnwcvPvLi0E_T_piEEv make
		_ZN4shop5totalE shop::total
		_ZTVN4shop4CartE vtable for shop::Cart
		_ZTWN4shop5totalE TLS wrapper function for shop::total
	END
}

@test "a part or a variant of a function does not read as the function" {
	read_as <<-'END'
		_ZN4Cart3addEi.cold Cart::add [clone .cold]
		_ZN4Cart3addEi.isra.0.cold Cart::add [clone .isra.0] [clone .cold]
		_ZN4Cart3addEi.llvm.123 Cart::add [clone .llvm.123]
		_ZThn8_N4Cart3addEi non-virtual thunk to Cart::add
		_ZTv0_n24_N4CartD0Ev virtual thunk to Cart::~Cart
		_ZTch0_h8_N4Cart4copyEv covariant return thunk to Cart::copy
		_ZN4shop6handle17h0123456789abcdefE.cold.1 shop::handle [clone .cold.1]
		_ZN4shop6handle17h0123456789abcdefE.llvm.123 shop::handle
		_RNvCs1_4shop6handle.llvm.123.cold shop::handle [clone .cold]
		_RNCNvCs1_4shop6handles_0B3_ shop::handle::{closure#1}
	END
}

@test "a name that is not understood to its end stays as it is" {
	read_as <<-'END'
		main
		_Z
		_Z9short
		_Z4294967297a
		_ZN4Cart3add
		_ZN4Cart3addEi!
		_ZN4Cart3addEi.
		_ZNS_3addEi
		_ZN4CartcvT_IiEEv
		_ZZ4mainENUlvE_D2Ev
		_ZGVbN2v_sin
		_ZN4shop5$XX$a17h0123456789abcdefE
		_ZN4shop5$u0a$17h0123456789abcdefE
		_ZN4shop5a$LT$17h0123456789abcdefE
		_RNvC4shopu7caf_dma
		_RNvB9_1a
		_Run
	END
}

@test "names that are too deep, too long or that multiply stay as they are" {
	local digits=({0..9} {a..z} {A..Z}) doubling=NvMINvC1a1bTuuE part=11 at
	# Each tuple holds the one before it twice, so that the last would print 2^60 times.
	for _ in {1..60}; do
		at=${digits[(part - 1) / 62]}${digits[(part - 1) % 62]}
		part=${#doubling}
		doubling+=TB${at}_B${at}_E
	done
	at=${digits[(part - 1) / 62]}${digits[(part - 1) % 62]}
	{
		echo "_Z1f$(repeated P 500000)i"
		echo "_Z$(repeated Z 500000)"
		echo "_Z1fIX$(repeated nt 500000)"
		echo "_Z1f$(repeated I 500000)"
		echo "_ZN$(repeated 1a 500000)E"
		echo "_R$(repeated Nv 500000)"
		echo _RNvB_1a
		echo "_R${doubling}EB${at}_1f"
	} >names
	timeout 10 "$BIN/unit/demangle" <names >ours
	cmp names ours
}
