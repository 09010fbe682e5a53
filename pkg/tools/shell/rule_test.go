package shell_test

import (
	"strings"
	"testing"

	"agentctl/pkg/internal/tooltest"
	"agentctl/pkg/tools/shell"
)

func TestShellAllow(t *testing.T) {
	tooltest.ExpectRulings(t, tooltest.Rules(t, shell.RuleKind, false, "git diff*", "ls *", "wc -l", "./scripts/*"), []string{
		"git diff", `git  "diff" 'a b' $HOME *.go`, "ls", "git diff 2>&1 >/dev/null | wc -l", "(ls a) && { ls b; }\nls c",
		"ls $(git diff --name-only)", "ls 'a; rm b'", "./scripts/test.sh -v",
	}, []string{
		"rm x", "lsof", "wc -l x", "ls; rm x", "ls && rm x", "ls | sh", "ls & rm x", "ls\nrm x", "(rm x)", "if ls; then rm x; fi",
		"ls $(rm x)", "ls `rm x`", `ls "$(rm x)"`, "ls <(rm x)", "ls ${a:-$(rm x)}", "ls ${PATH:=.}", "ls $((PATH=1))", "wc -l <<E\n$(ls '\nE\nrm x\n')\nE",
		"ls > f", "ls >> f", "ls >| f", "ls <> f", "ls >&f", "wc -l < f", "> f", "{ ls; } > f", "ls >/dev/null$x", "ls &>/dev/null rm x",
		"PATH=. ls", "GIT_EXTERNAL_DIFF=rm git diff", "PATH=.; ls", "export PATH=.", "for PATH in .; do ls; done", "ls() { ls; }",
		"$x diff", "l? a", `"git diff/x"`, "./scripts/../rm", "./scripts/$x", `ls $'\'; rm x; ls '\'`, "((ls))", "[[ a || rm ]]",
		"ls \r#; rm x", "ls # \\\nrm x", `ls ""#; rm x`, "ls $(ls)#; rm x", "ls 'open", "ls " + strings.Repeat("a", 1<<20),
	})
}

func TestShellAllowKnowsBashBuiltIns(t *testing.T) {
	tooltest.ExpectRulings(t, tooltest.Rules(t, shell.RuleKind, false, "printf *", "test *", "[ *", "read *", "wait *"), []string{
		`printf '%s\n' "$HOME" -v`, "test -f a", "[ -d a ]", "wait",
	}, []string{
		"printf -v PATH .", "printf -v'a[$(rm x)]' 1", "printf %1n PATH", "printf {-v,PATH} .", "test -v 'a[$(rm x)]'", "[ $_ 'a[$(rm x)]' ]",
		"read 'a[$(rm x)]'", "wait -p PATH",
	})
}

func TestShellDeny(t *testing.T) {
	tooltest.ExpectRulings(t, tooltest.Rules(t, shell.RuleKind, true, "rm *", "git push*"), []string{
		"ls *.go > f", "echo rm x", "git pull $x", "rmdir d", "A=1 go test", "[ -f x ]", "sh build.sh", "sh -c 'ls -l'", "timeout 5 go test",
		"export A=1", "for f in *; do cat $f; done", `find . -name '*.go' -exec wc {} +`, "ls # rm x",
		"find $PWD -name x", "find . -name bash -exec grep $x {} +", "timeout 5 ls $PWD", "env A=$HOME ls", "command -v bash", "bash --version",
		"git -C $d status", "git -C push log", "git -C", "sudo echo rm x",
	}, []string{
		"rm", "ls; rm x", `r""m x`, `\rm x`, `'r'm x`, "r\\\nm x", `$'\x72m' x`, "/bin/rm x", "/bin/r? x", "{rm,x}", "$c x", "A=1 rm x", "A=$(rm x)",
		"git  push", "git $x", "git pu${x}sh", "git p*", "f() { rm x; }", "env A=1 rm x", "ls | xargs rm", "sudo -u a git push", "find . -exec rm {} +",
		"sh -c 'ls; rm x'", `bash -ec "sh -c 'rm x'"`, "eval rm x", `sh -c "$x"`, "echo rm x | sh", "trap 'rm x' EXIT", "alias a=rm\na x", "ls )",
		"git -C . push", "git --no-pager -c a=b --git-dir=x push", "env git -C $d $x", "timeout -s KILL 1.5m nice -n 5 rm x", "timeout 5 $c",
		"command -p rm x", "xargs -I {} rm {}", "sudo -u a find . -exec ls {} + -ok rm {} +", "time rm x", "coproc rm x", "cat <(rm x)", "[[ $(rm x) ]]",
	})
}

func FuzzShellChainIsJudgedWhole(f *testing.F) {
	f.Add(`ls "$(ls 'a')" 2>&1 | ls <<E` + "\n$a\nE")
	f.Add(`env sh -c 'eval ls ${a:-b}'; export a=(1) b`)
	allow, deny := tooltest.Rules(f, shell.RuleKind, false, "ls *"), tooltest.Rules(f, shell.RuleKind, true, "rm *")
	f.Fuzz(func(t *testing.T, line string) {
		if line = "rm x; " + line; allow.Judge(line) == nil || deny.Judge("ls; "+line) == nil {
			t.Errorf("%q was let through", line)
		}
	})
}

func TestQuotedHereDocumentPassesAnAllowRule(t *testing.T) {
	tooltest.ExpectRulings(t, tooltest.Rules(t, shell.RuleKind, false, "git commit *", "cat *"), []string{
		"git commit -m \"$(cat <<'END'\nSubject\n\n$HOME; rm x\nEND\n)\"", "git commit -F - <<\"E\"\n`rm x` $(rm x)\nE", "cat <<'E' | cat\nE\n",
	}, []string{
		"cat <<E\n$HOME\nE", "cat <<'E'\nE\nrm x\nE", "cat <<'E' >f\na\nE", "cat <<'E' | sh\nrm x\nE", "cat <<''E\na\nE",
		"cat $(cat <<'E'\nE); rm x\nE\n)", "cat $(cat <<'E')\nrm x\nE",
	})
}
