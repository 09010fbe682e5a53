//go:build live && unix

package main

import "testing"

func TestLiveUndoAndPatch(t *testing.T) { eachSeed(t, 240, undoAndPatch) }

func TestLiveACheckedChangeOrNone(t *testing.T) { checkedOrNone(t, 240) }

func TestLiveKillLosesNothing(t *testing.T) {
	halfDelivered := killAtRandom(t, 200)
	if t.Logf("%d kills left a delivery half done", halfDelivered); halfDelivered == 0 {
		t.Error("no kill came in the middle of a delivery")
	}
}
