package graph

import (
	"errors"
	"strings"
	"testing"
	"unique"

	"golang.org/x/sync/semaphore"

	"flashsale/internal/sale"
)

func TestARenderingWeighsItsSelectionToo(t *testing.T) {
	selection := strings.Repeat("alias:amount ", 200)
	if size := (&rendering{shape: unique.Make(selection), json: []byte(`{"compareAtPrice":null}`)}).size(); size < len(selection) {
		t.Errorf("it weighs %d bytes, and keeps %d alive", size, len(selection))
	}
}

func TestTextThatFindsNoRoomIsNotCountedTwice(t *testing.T) {
	const text = maxTextBytes * 3 / 4
	room := &replyRoom{shared: semaphore.NewWeighted(0), until: t.Context()}
	if room.tryText(text) {
		t.Fatal("there was room in a full node")
	}
	if problem, _ := errors.AsType[*sale.UserError](room.addText(text)); problem == nil || problem.Code != sale.Unavailable {
		t.Errorf("got %v, want a refusal that is worth a retry", problem)
	}
}
