# shellcheck shell=bash disable=SC2154 # the script has set $failure
# Stop at a failure in the setup lines. `set -e` misses one in an && chain, and stops at harmless ones in `module`.
setup_is_test() {
	case "$1 " in
	'[ '* | '[[ '* | '(('* | 'test '* | 'command -'[vV]* | 'type '* | 'which '* | 'hash '* | 'grep '*) return 0 ;;
	esac
	return 1
}
# Whose code has a trap interrupted: the user's, a tool's function, a file that sets up a tool, or a trap's?
setup_find_owner() {
	local i
	setup_owner=user
	for ((i = 2; i < ${#FUNCNAME[@]} - 1; i++)); do
		case ${FUNCNAME[i]}:/${BASH_SOURCE[i]} in
		setup_failed:* | setup_exited:*) setup_owner=handler && return ;;
		module:* | ml:* | conda:* | mamba:* | micromamba:* | spack:* | setup_pass:* | *:/environment | *:/main | *:/)
			setup_owner=tool ;;
		*:"/${BASH_SOURCE[0]}") ;;
		*/etc/* | */init/* | *[/_]activate* | */.bashrc | *[/._]profile | *vars.sh | */setup-env.sh)
			[[ ${FUNCNAME[i]} == source && $setup_owner != tool ]] && setup_owner=toolfile || setup_owner=tool ;;
		esac
	done
}
# setup_now holds the latest command, its depth of calls, and the latest outside a subshell.
# Bash calls this for a trap's own command too, so the traps go by setup_then.
setup_record() {
	local setup_owner
	set +e # setup_failed stands in for it
	setup_find_owner
	[[ $setup_owner == handler ]] && return 0
	setup_then=("${setup_now[@]}")
	case $setup_owner:$1 in
	tool:* | *:return) return 0 ;;
	user:setup_pass) setup_now[1]=999 && return 0 ;;
	'user:set +e'*) setup_strict= ;;
	'user:set -e'*) setup_strict=1 ;;
	esac
	setup_now[0]=$1 setup_now[1]=${#FUNCNAME[@]}
	((BASH_SUBSHELL)) || setup_now[2]=$1
}
setup_failed() {
	local setup_owner
	setup_now=("${setup_then[@]}")
	setup_find_owner
	[[ $setup_strict && $setup_owner == user && $1 != 141 ]] || return 0 # 141: a pipe's reader had enough
	# A false test is a guard if it ended a chain, a function or a file.
	setup_is_test "${setup_now[0]}" && ((setup_now[1] > ${#FUNCNAME[@]} || BASH_SUBSHELL)) && return 0
	if ((BASH_SUBSHELL)) && [[ ${setup_now[2]} == *[\`\(]* ]]; then # output that is only shown or tested
		setup_is_test "${setup_now[2]}" || [[ ${setup_now[2]} == echo* ]] && return 0
	fi
	(($2 == 1)) || setup_then[0]=$(sed -n "${BASH_LINENO[0]}p" "${BASH_SOURCE[1]}") # all of a pipe
	setup_exited "$1"
}
setup_exited() {
	[ -s "$failure" ] || echo "setup failed with status $1 at: ${setup_then[0]%%$'\n'*}" >"$failure"
	((BASH_SUBSHELL)) || { trap - EXIT && cat "$failure" >&2; }
	exit 1
}
# Follows each && chain, so that its status counts.
setup_pass() { return; }
setup_strict=1 setup_now=('' 0 '')
set -ET -o pipefail
trap 'setup_exited $?' EXIT
trap 'setup_failed $? ${#PIPESTATUS[@]} "$_"' ERR
trap '{ setup_record "$BASH_COMMAND" "$_"; } 2>/dev/null' DEBUG
