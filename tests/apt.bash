# For the scripts that unpack Debian's packages without installing them.
apt=(-o APT::Sandbox::User=root)

# use_private_lists RELEASE MACHINE: package lists of our own, in this folder, keep another release
# or machine out of the system's. They come from the Debian mirror that the system uses.
use_private_lists() {
	local mirror
	# shellcheck disable=SC2016 # apt fills this in
	mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' 'Identifier: Packages' | sed -n 1p)
	[ -n "$mirror" ] || { echo "$0: apt knows no Debian mirror; run apt-get update" >&2 && exit 1; }
	echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $1 main" >sources.list
	mkdir -p lists/partial sources.list.d
	touch status
	apt+=(-o "Dir::Etc::SourceList=$PWD/sources.list" -o "Dir::Etc::SourceParts=$PWD/sources.list.d"
		-o "Dir::State=$PWD" -o "Dir::State::status=$PWD/status" -o "Dir::Cache=$PWD"
		-o "APT::Architecture=$2" -o "APT::Architectures=$2")
	apt-get -qq "${apt[@]}" --error-on=any update
}
