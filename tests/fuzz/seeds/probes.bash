# Sourced by tests/fuzz/run: the first inputs for the targets of tests/fuzz/probes.c.
# shellcheck disable=SC2016,SC2154 # $arg1 and the like are uprobe's; run sets $fixtures and $top
cp "$fixtures"/{notes,notes.arm64,markers.32} notes
mapfile -t operands < <(readelf -n "$fixtures"/{notes,notes.arm64,markers.*} | sed -n 's/ *Arguments: //p' | sort -u)
seed operands "${operands[@]}"
seed definitions 'p:group/alias "a b":memcpy@V1 x=$arg1' '%name@file' 'r:lib:0x10' 'a::b%return arg1 retval' '%di:bytes[+4(%si):u16] %dx:bytes[9]' 'g/%sdt_a:b*@"f" arg1' \
	'a=+0(+8(%di)):string[2] -u8(%sp):b4@2/16 @+0x10:s16[3] \\5:char $stack2:f64 $comm \\"text" %x1'
seed filters '!(a == 1 || b & 0x10) && c ~ "!t*" && d >= -2.5' "a != 'text'"
