package plan

import "testing"

// A cluster can hold the journal of an apply that an earlier release left unfinished.
func TestJournalsOfEarlierReleasesOpen(t *testing.T) {
	for text, underWay := range map[string]bool{
		`{"growth":{"min_replicas":3,"had":{"Lw== cQ==":5}},"roll":{"token":"action","before":{"rabbit@a":"1-2"},"current":"rabbit@a"}}`: true,
		`{"growth":{"min_replicas":0,"had":{"Lw== cQ==":3}}}`:                                                                            false,
	} {
		if journal, err := parseJournal(text); err != nil || journal.Encode() != text || journal.Growth.isUnderWay() != underWay {
			t.Errorf("%s opens as %s, %v", text, journal.Encode(), err)
		}
	}
}
