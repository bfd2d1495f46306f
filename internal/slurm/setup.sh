# shellcheck shell=bash disable=SC2154 # the script has set $task_failure
# Stop at a failure in the setup lines. `set -e` misses one in an && chain, and stops at harmless ones in `module`.
setup_is_test() {
	case "$1 " in
	'[ '* | '[[ '* | '(('* | 'test '* | 'command -'[vV]* | 'type '* | 'which '* | 'hash '*) return 0 ;;
	'declare -'[fFp]* | 'grep '* | 'egrep '* | 'pgrep '* | 'mountpoint '* | 'module is-'*) return 0 ;;
	esac
	return 1
}
setup_is_of_a_tool() {
	case /$1 in
	//etc/* | */etc/profile.d/* | */etc/conda/* | */etc/bashrc | */init/*sh | */init/profile) return 0 ;;
	*/activate | */.bashrc | */.bash_profile | */.profile | */setvars.sh | */setup-env.sh) return 0 ;;
	esac
	[[ -e $1 && ! -O $1 ]]
}
# Whose code has a trap interrupted: the user's, a tool's function, a file that sets up a tool, or a trap's?
setup_find_owner() {
	local i
	setup_owner=user
	for ((i = 2; i < ${#FUNCNAME[@]} - 1; i++)); do
		case ${FUNCNAME[i]}:/${BASH_SOURCE[i]} in
		setup_failed:* | setup_exited:*) setup_owner=handler && break ;;
		module:* | ml:* | conda:* | mamba:* | micromamba:* | spack:* | setup_pass:* | *:/environment | *:/main | *:/)
			setup_owner=tool ;;
		*:"/${BASH_SOURCE[0]}") ;;
		source:*) setup_is_of_a_tool "${BASH_SOURCE[i]}" && [[ $setup_owner == user ]] && setup_owner=toolfile ;;
		*) setup_is_of_a_tool "${BASH_SOURCE[i]}" && setup_owner=tool ;;
		esac
	done
	return 0
}
# A sourced file has no setup_pass. There a chain has broken if nothing from it to line $1 takes up its failure.
setup_broke_chain() {
	[[ ${setup_now[3]} != "${BASH_SOURCE[0]}" && -f ${setup_now[3]} ]] && ! setup_is_test "${setup_now[0]}" || return 1
	[[ ${setup_now[0]} != 'for '* && ${setup_now[0]} != 'case '* ]] || return 1 # these leave $? as it was
	local lines handled='\|\||\$\?|(^|[;[:space:]])(else|elif|until)([[:space:]]|$)|(^|[;&]|then|do)[[:space:]]*! '
	lines=$(sed -En "s/(^|\s)#.*//; ${setup_now[4]},$1p" "${setup_now[3]}")
	[[ $lines == *'&&'* && ! $lines =~ $handled ]]
}
# Follows the -e or +e in a `set` command.
setup_follow_set() {
	local word words
	IFS=' ' read -ra words <<<"${1/ -o errexit/ -e}"
	for word in "${words[@]}"; do
		case $word in
		--) break ;;
		-*e*) setup_strict=1 ;;
		+*e*) setup_strict= ;;
		esac
	done
}
setup_catch_errors() { trap 'setup_failed $? ${#PIPESTATUS[@]} "$_"' ERR; }
# setup_now holds the latest command, its depth of calls, the latest outside a subshell, its file and line,
# and the status before it.
# Bash calls this for a trap's own command too, so the traps go by setup_then.
setup_record() {
	local setup_owner
	set +e # setup_failed stands in for it
	setup_find_owner
	[[ $setup_owner == handler ]] && return 0
	setup_then=("${setup_now[@]}")
	[[ ${setup_now[0]} == 'trap '* ]] && setup_catch_errors # a trap of the user's would let failures pass
	case $setup_owner:$1 in
	tool:* | *:return) return 0 ;;
	user:setup_pass) setup_now[1]=999 && return 0 ;;
	'user:set '*) setup_follow_set "$1" ;;
	esac
	# On entering a function, a pipe's next part or a $(...), the status is still that of an earlier command.
	[[ $1 == "${setup_now[0]}" ]] && ((${#FUNCNAME[@]} > setup_now[1])) && return 0
	if [[ $setup_strict && $setup_owner == user ]] && (($2 && $2 != 141 && setup_now[1] == ${#FUNCNAME[@]})); then
		(($2 != setup_now[5] || BASH_LINENO[0] != setup_now[4])) && setup_broke_chain "${BASH_LINENO[0]}" &&
			setup_exited "$2"
	fi
	setup_now[0]=$1 setup_now[1]=${#FUNCNAME[@]} setup_now[3]=${BASH_SOURCE[1]-} setup_now[4]=${BASH_LINENO[0]}
	setup_now[5]=$2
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
	[ -s "$task_failure" ] || echo "setup failed with status $1 at: ${setup_then[0]%%$'\n'*}" >"$task_failure"
	((BASH_SUBSHELL)) || { trap - EXIT && cat "$task_failure" >&"$setup_log"; }
	exit 1
}
# Follows each && chain, so that its status counts, unless only a ! has made it a failure.
setup_pass() {
	set -- $? "${PIPESTATUS[*]}"
	[[ $2 != *[1-9]* ]] || return "$1"
}
setup_strict=1 setup_now=('' 0 '' '' 0 0)
exec {setup_log}>&2
set -ET -o pipefail
trap 'setup_exited $?' EXIT
setup_catch_errors
trap '{ setup_record "$BASH_COMMAND" $? "$_"; } 2>/dev/null' DEBUG
