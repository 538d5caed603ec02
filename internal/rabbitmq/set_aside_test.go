package rabbitmq

import (
	"cmp"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Mounts, owners and full disks need a container, so the acceptance tests cover those.
func TestSetAsideScript(t *testing.T) {
	for name, test := range map[string]struct {
		setUp, purpose string
		others         []string
		// files are all that exist afterwards, with @ for the suffix.
		files, copies, refusal string
	}{
		"the ordinary case": {
			setUp: "touch base/n/quorum/q base/flags", others: []string{"base/n/quorum"},
			files: "base/flags@ base/n@/quorum/q", copies: "base/n@",
		},
		"the data directory is a link": {
			setUp: "touch base/n/quorum/q; mv base/n disk/real; ln -s ../disk/real base/n",
			files: "base/n disk/real@/quorum/q", copies: "disk/real@",
		},
		"a link under it stays, as do lost+found and an earlier copy": {
			setUp:  "mkdir base/n/lost+found base/n/data.aside-0; touch 'base/n/a b' base/n/.c base/n/lost+found/l base/n/data.aside-0/o disk/s; ln -s ../../disk base/n/stream",
			others: []string{"base/n/stream"},
			files:  "base/n/data.aside-0/o base/n/data@/.c base/n/data@/a b base/n/lost+found/l base/n/stream disk/data@/s",
			copies: "disk/data@ and base/n/data@",
		},
		"directories beside it, one inside another and one named twice": {
			setUp: "mkdir -p disk/raft/n; touch disk/raft/n/q disk/raft/1.wal", others: []string{"disk/raft/n", "disk/raft", "disk/raft", "none", ""},
			files: "disk/raft@/1.wal disk/raft@/n/q", copies: "base/n@ and disk/raft@",
		},
		"a leaver keeps its store for the vote": {
			setUp: "mkdir -p base/n/coordination/n base/n/msg_stores; touch base/n/coordination/n/log base/n/quorum/q base/flags", purpose: "vote",
			files: "base/flags base/flags@ base/n/coordination/n/log base/n@/coordination/n/log base/n@/quorum/q", copies: "base/n@",
		},
		"also a store behind a link": {
			setUp: "mkdir disk/n base/n/msg_stores; touch disk/n/log; ln -s ../../disk base/n/coordination", purpose: "vote",
			files: "base/n/coordination disk/data@/n/log disk/n/log", copies: "base/n/data@ and disk/data@",
		},
		"a removal that is repeated reports the first copy": {
			setUp: "mkdir -p base/n/coordination base/n.aside-0/msg_stores; touch base/n/coordination/log", purpose: "vote",
			files: "base/n/coordination/log", copies: "base/n.aside-0",
		},
		"a link to a directory above is refused": {
			setUp: "touch base/n/a; ln -s .. base/n/up", files: "base/n/a base/n/up", refusal: "is a link to a directory above it",
		},
		"a directory that holds the data directory is refused": {
			setUp: "touch base/n/a disk/s", others: []string{"disk", "base"}, files: "base/n/a disk/s", refusal: "a directory of their own",
		},
	} {
		t.Run(name, func(t *testing.T) {
			const suffix = ".aside-1"
			root, _ := filepath.EvalSymlinks(t.TempDir())
			setUp := exec.Command("sh", "-ec", "mkdir -p base/n/quorum disk; "+test.setUp)
			setUp.Dir = root
			if out, err := setUp.CombinedOutput(); err != nil {
				t.Fatalf("%v: %s", err, out)
			}
			run := func(action string) (hostOutput, string) {
				args := []string{"-c", setAsideScript, "sh", action, cmp.Or(test.purpose, "join"), suffix, root + "/base/flags", root + "/base/n"}
				for _, other := range test.others {
					if other != "" {
						other = root + "/" + other
					}
					args = append(args, other)
				}
				out, err := exec.Command("sh", args...).CombinedOutput()
				if err != nil {
					t.Fatalf("%v: %s", err, out)
				}
				return parseHostOutput(out), filesUnder(root)
			}

			before := filesUnder(root)
			checked, after := run("check")
			if after != before {
				t.Errorf("the check leaves %s", after)
			}
			moved, after := run("move")
			for _, output := range []hostOutput{checked, moved} {
				if got := output.fact("fatal"); !strings.Contains(got, test.refusal) || (got == "") != (test.refusal == "") {
					t.Errorf("the refusal is %q, want %q", got, test.refusal)
				}
			}
			short := strings.NewReplacer(suffix, "@", root+"/", "")
			files := strings.Split(short.Replace(after), "\n")
			if slices.Sort(files); strings.Join(files, " ") != test.files {
				t.Errorf("the files are %q, want %s", files, test.files)
			}
			if got := short.Replace(copies(moved.facts["aside"]).String()); got != test.copies {
				t.Errorf("the copies are %s, want %s", got, test.copies)
			}
		})
	}
}

func filesUnder(root string) string {
	var files []string
	_ = fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files = append(files, path)
		}
		return err
	})
	return strings.Join(files, "\n")
}
