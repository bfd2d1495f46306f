package slurm

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

//go:embed setup.sh
var setupTraps string

// setupEnd also finds a failure in a subshell, which could not end the script itself.
const setupEnd = `trap - DEBUG ERR EXIT
set +eETux +o pipefail
[ ! -s "$task_failure" ] || setup_exited 1
exec {setup_log}>&-
`

func parseSetup(setup string) (*syntax.File, error) {
	file, err := syntax.NewParser().Parse(strings.NewReader(setup+"\n"), "")
	if err != nil {
		return nil, fmt.Errorf("setup is not valid bash, at line and column %w", err)
	}
	return file, nil
}

// noteDirectivesInSetup warns of a job script that was pasted whole: sbatch stops reading at the first command.
func (r *JobRequest) noteDirectivesInSetup() {
	for line := range strings.Lines(r.Setup) {
		if line = strings.TrimSpace(line); directivePrefix.MatchString(line) {
			r.note("setup has %q, which is only a comment there; move such lines to extra", line)
			return
		}
	}
}

// setupLines runs the user's lines so that a failure ends the script, with its reason in the file $task_failure.
func setupLines(setup string) string {
	if strings.TrimSpace(setup) == "" {
		return ""
	}
	return setupTraps + "\n" + markChains(setup) + "\n\n" + setupEnd
}

// markChains puts setup_pass after each && chain whose status is not being tested.
func markChains(setup string) string {
	file, err := parseSetup(setup)
	if err != nil {
		return setup // Merge has refused it
	}
	var ends []int
	syntax.Walk(file, func(node syntax.Node) bool {
		for _, statement := range body(node) {
			chain, isBinary := statement.Cmd.(*syntax.BinaryCmd)
			if isBinary && chain.Op == syntax.AndStmt && !statement.Background {
				ends = append(ends, endOfLine(chain.Y))
			}
		}
		return true
	})
	slices.Sort(ends)
	for _, end := range slices.Backward(ends) {
		setup = setup[:end] + "; setup_pass" + setup[end:]
	}
	return setup
}

// body returns the statements that a node runs one after the other, without those of a condition.
func body(node syntax.Node) []*syntax.Stmt {
	switch node := node.(type) {
	case *syntax.File:
		return node.Stmts
	case *syntax.Block:
		return node.Stmts
	case *syntax.Subshell:
		return node.Stmts
	case *syntax.CmdSubst:
		return node.Stmts
	case *syntax.IfClause:
		return node.Then
	case *syntax.WhileClause:
		return node.Do
	case *syntax.ForClause:
		return node.Do
	case *syntax.CaseItem:
		return node.Stmts
	}
	return nil
}

// endOfLine is the offset at which a command ends, before the text of any here-document of its own.
func endOfLine(statement *syntax.Stmt) (end int) {
	if pipe, isPipe := statement.Cmd.(*syntax.BinaryCmd); isPipe {
		return endOfLine(pipe.Y)
	}
	if statement.Cmd != nil {
		end = int(statement.Cmd.End().Offset())
	}
	for _, redirection := range statement.Redirs {
		end = max(end, int(redirection.Word.End().Offset()))
	}
	return end
}
