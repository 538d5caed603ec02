package acceptance

import (
	"slices"
	"strings"
	"testing"

	"terraform-provider-rabbitmq/internal/lab"
)

const (
	dataDirOfB = "/var/lib/rabbitmq/mnesia/rabbit@b"
	spareDisk  = "/var/lib/rabbitmq/disk"
)

// diskLayout is a way to spread the data of rabbit@b over disks.
type diskLayout struct {
	spec lab.Spec
	// prepare runs as root on the booted node.
	prepare string
	// raft is where quorum queues must be written, before and after.
	raft   string
	copies int
}

var diskLayouts = map[string]diskLayout{
	"data is a mount": {
		spec:    lab.Spec{Disks: []string{dataDirOfB}},
		prepare: "mkdir -m 700 " + dataDirOfB + "/lost+found", raft: dataDirOfB + "/quorum", copies: 1,
	},
	"quorum is a mount": {spec: lab.Spec{Disks: []string{dataDirOfB + "/quorum"}}, raft: dataDirOfB + "/quorum", copies: 2},
	"mounts beside": {
		spec: lab.Spec{
			Disks: []string{spareDisk + "1", spareDisk + "2", spareDisk + "3"},
			Env:   map[string]string{"RABBITMQ_QUORUM_DIR": spareDisk + "1", "RABBITMQ_STREAM_DIR": spareDisk + "2"},
			Files: map[string]string{"/etc/rabbitmq/advanced.config": `[{ra, [{wal_data_dir, "` + spareDisk + `3"}]}].`},
		},
		raft: spareDisk + "1", copies: 4,
	},
	"parent is closed": {
		spec:    lab.Spec{Env: map[string]string{"RABBITMQ_MNESIA_DIR": spareDisk + "/data"}},
		prepare: "chown root " + spareDisk, raft: spareDisk + "/data/quorum", copies: 1,
	},
}

func TestErasingOnDisks(t *testing.T) {
	for _, test := range []struct {
		layout, version string
		wide            bool
	}{
		{"data is a mount", mnesia, false},
		{"quorum is a mount", khepri, false},
		{"mounts beside", khepri, true},
		{"parent is closed", khepri, true},
		{"quorum is a mount", "3.8.19", true},
	} {
		t.Run(test.layout+" on "+test.version, func(t *testing.T) {
			if test.wide {
				needs(t, "WIDE")
			}
			erasingOnDisks(t, diskLayouts[test.layout], test.version)
		})
	}
}

// startPair boots rabbit@a as an ordinary node, and rabbit@b from spec.
func (s *story) startPair(spec lab.Spec) (a, b *lab.Node) {
	s.Helper()
	b = s.Launch(spec, "b")[0]
	a = s.start(lab.Spec{Version: spec.Version}, "a")[0]
	b.AwaitBoot()
	return a, b
}

// hasLiveRaftData reports whether a quorum queue's directory is under dir, outside any copy.
func hasLiveRaftData(node *lab.Node, dir, queue string) bool {
	return node.Shell("find "+dir+" -name '*.aside-*' -prune -o -name '2F_"+strings.ToUpper(queue[:3])+"*' -print") != ""
}

func (s *story) expectCopies(node *lab.Node, applied lab.Output, count int) []string {
	s.Helper()
	copies := slices.Compact(copiesNamedBy(applied))
	if len(copies) != count {
		s.Fatalf("the apply reports the copies %v, want %d:\n%s", copies, count, applied.Raw)
	}
	for _, path := range copies {
		node.Shell("test -d " + path)
	}
	return copies
}

func erasingOnDisks(t *testing.T, layout diskLayout, version string) {
	s := newStory(t)
	layout.spec.Version = version
	a, b := s.startPair(layout.spec)
	b.Shell(layout.prepare)
	b.Declare("old", lab.Quorum, nil)
	b.Publish("old", 5)
	if version != "3.8.19" {
		b.Declare("log", lab.Stream, nil)
	}
	mounts := func() string { return b.Shell("cut -d ' ' -f 5 /proc/self/mountinfo | grep /var/lib/rabbitmq") }
	mounted := mounts()

	s.scene("a joiner's data is kept, and none of it stays live")
	s.declare([]*lab.Node{a, b}, `seed_node = "rabbit@a"`, consent(b))
	copies := s.expectCopies(b, s.converge(), layout.copies)
	if b.Shell("find "+strings.Join(copies, " ")+" -name '2F_OLD*'") == "" {
		t.Errorf("the quorum queue is in none of %v", copies)
	}
	equal(t, "whether the old queue's data is live", hasLiveRaftData(b, layout.raft, "old"), false)
	a.Declare("new", lab.Quorum, nil)
	a.Publish("new", 5)
	equal(t, "whether a new queue is on the disk", hasLiveRaftData(b, layout.raft, "new"), true)

	s.scene("the leaver of two nodes goes, and the other keeps its majority")
	s.declare([]*lab.Node{a}, "allow_majority_change = true")
	s.converge()
	a.Declare("later", lab.Quorum, nil)
	equal(t, "the messages", a.Count("new"), 5)
	equal(t, "the mounts", mounts(), mounted)
	b.Shell("ls -d " + strings.Join(copies, " "))
}

func TestSettingAsideTheDataOfANodeThatIsDown(t *testing.T) {
	needs(t, "WIDE")
	s := newStory(t)
	spec := diskLayouts["mounts beside"].spec
	spec.Layout, spec.Version, spec.Disks = lab.Package, mnesia, append(slices.Clone(spec.Disks), dataDirOfB)
	a, b := s.startPair(spec)
	b.Declare("old", lab.Quorum, nil)
	b.Declare("log", lab.Stream, nil)
	b.Stop()

	s.declare([]*lab.Node{a, b}, `seed_node = "rabbit@a"`, consent(b))
	applied := s.converge()
	if copies := copiesNamedBy(applied); len(copies) < 4 {
		t.Fatalf("the apply reports the copies %v:\n%s", copies, applied.Raw)
	}
	equal(t, "whether the old queue's data is live", hasLiveRaftData(b, spareDisk+"1", "old"), false)
	equal(t, "the copies that root owns", b.Shell("find /var/lib/rabbitmq -name '*.aside-*' -user root"), "")

	s.scene("the move to Khepri, which deletes what it does not know, spares the copy")
	if err := s.direct(a).EnableFlag(t.Context(), "khepri_db", nil); err != nil {
		t.Fatal(err)
	}
	equal(t, "whether the cluster is on Khepri", b.Eval("rabbit_khepri:is_enabled()"), "true")
	b.Shell("ls -d " + strings.Join(copiesNamedBy(applied), " "))
}
