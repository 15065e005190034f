// Package waitingroom lets a campaign's buyers in at a set rate, in an order that nobody can influence. Rooms live in Redis alone.
package waitingroom

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	_ "embed"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"flashsale/internal/batch"
	"flashsale/internal/link"
	"flashsale/internal/sale"
)

const (
	// TickInterval is how often a node moves the rooms on. It is well inside the quarter second of credit that a room may save up.
	TickInterval = 100 * time.Millisecond
	// idleLife is how long a room outlives its opening and its last use.
	idleLife = 24 * time.Hour
	// tended is how long a node keeps a room moving after a buyer last asked it about the room.
	tended = 10 * time.Minute

	admitted = -1
	noPlace  = -2
)

var (
	//go:embed room.lua
	roomSource string
	roomScript = link.NewScript("room", roomSource)
)

// Campaigns is what the rooms need of the catalog.
type Campaigns interface {
	Campaign(id string) *sale.Campaign
	FindCampaign(ctx context.Context, id string) (*sale.Campaign, error)
	InStock(campaignID string) bool
}

// Rooms is all of a deployment's waiting rooms.
type Rooms struct {
	link    *link.Link
	clock   sale.Clock
	catalog Campaigns
	asking  *batch.Batcher[question, *sale.Ticket]
	// askedAt is used only inside the batcher, which runs one batch at a time.
	askedAt map[string]time.Time
}

// question is about one buyer. With no campaign it is a tick.
type question struct {
	campaign *sale.Campaign
	buyerID  string
	joining  bool
	// lot is the buyer's place if they join before the room opens.
	lot int64
}

// New makes the rooms, which need Tick to be called.
func New(l *link.Link, clock sale.Clock, c Campaigns) *Rooms {
	r := &Rooms{link: l, clock: clock, catalog: c, askedAt: map[string]time.Time{}}
	r.asking = batch.New(500, r.ask)
	return r
}

// Join gives a buyer a place in the campaign's room, or the one that they have.
func (r *Rooms) Join(ctx context.Context, campaign *sale.Campaign, buyerID string) (*sale.Ticket, error) {
	return r.asking.Do(ctx, question{campaign, buyerID, true, r.lot(campaign, buyerID)})
}

// Ticket gives a buyer's place; nil if they have none.
func (r *Rooms) Ticket(ctx context.Context, campaign *sale.Campaign, buyerID string) (*sale.Ticket, error) {
	if !campaign.HasRoom() {
		return nil, nil
	}
	return r.asking.Do(ctx, question{campaign: campaign, buyerID: buyerID})
}

// Tick admits buyers to the rooms that are in use, whether or not anyone is asking.
func (r *Rooms) Tick(ctx context.Context) (bool, error) {
	if !r.link.Period().Up {
		return false, nil
	}
	_, err := r.asking.Do(ctx, question{})
	return false, err
}

// lot is keyed by a secret, so nobody can foresee it, and has no input that a buyer can vary, so joining again draws the same.
// The opening is part of it, or a campaign's first drop would tell which accounts win its next. A double holds its 52 bits exactly.
func (r *Rooms) lot(campaign *sale.Campaign, buyerID string) int64 {
	mac := hmac.New(sha256.New, []byte(r.link.Secret))
	mac.Write(fmt.Appendf(nil, "%d\x00%s\x00%s", campaign.WaitingRoom.OpensAt, campaign.ID, buyerID))
	return -1 - int64(binary.BigEndian.Uint64(mac.Sum(nil))>>12)
}

func (r *Rooms) ask(questions []question) ([]*sale.Ticket, error) {
	campaigns, asked := map[string]*sale.Campaign{}, map[string][]int{}
	for i, q := range questions {
		if q.campaign != nil {
			id := q.campaign.ID
			campaigns[id], asked[id], r.askedAt[id] = q.campaign, append(asked[id], i), time.Now()
		}
	}
	if slices.ContainsFunc(questions, func(q question) bool { return q.campaign == nil }) {
		for id, at := range r.askedAt {
			if campaign := r.catalog.Campaign(id); !campaign.HasRoom() || time.Since(at) > tended {
				delete(r.askedAt, id)
			} else {
				campaigns[id] = campaign
			}
		}
	}
	tickets := make([]*sale.Ticket, len(questions))
	var calls []*link.Call
	for id, campaign := range campaigns {
		calls = append(calls, r.call(campaign, questions, asked[id], tickets))
	}
	if err := r.link.Run(calls...); err != nil {
		return nil, fmt.Errorf("%w: %w", sale.ErrUnavailable, err)
	}
	return tickets, nil
}

// call asks one room the questions at some positions, and puts the answers at the same positions in tickets.
func (r *Rooms) call(campaign *sale.Campaign, questions []question, positions []int, tickets []*sale.Ticket) *link.Call {
	room, now, soldOut := campaign.WaitingRoom, r.clock.Now(), !r.catalog.InStock(campaign.ID)
	untilOpen := max(time.Duration(min(room.OpensAt-now, 1<<52))*time.Microsecond, 0)
	args := []any{
		now.Time().UnixMilli(), room.OpensAt.Time().UnixMilli(), room.AdmitPerSecond, int64(room.AdmissionSeconds) * 1000,
		campaign.Paused || soldOut, int64((untilOpen + idleLife).Seconds()) + int64(room.AdmissionSeconds),
	}
	for _, i := range positions {
		var lot any = ""
		if questions[i].joining {
			lot = questions[i].lot
		}
		args = append(args, questions[i].buyerID, lot)
	}
	call := roomScript.Call([]string{r.link.Room(campaign.ID), r.link.Waiting(campaign.ID), r.link.Admitted(campaign.ID)}, args...)
	call.Then = func(reply any) {
		places, _ := reply.([]any)
		for n, value := range places {
			if place, _ := value.(int64); place != noPlace {
				tickets[positions[n]] = newTicket(room, int(place), untilOpen, soldOut)
			}
		}
	}
	return call
}

func newTicket(room *sale.WaitingRoom, place int, untilOpen time.Duration, soldOut bool) *sale.Ticket {
	ticket := &sale.Ticket{Admitted: place == admitted, SoldOut: soldOut}
	// Asking again halfway to one's turn keeps a long queue quiet, and no admission goes unnoticed for long.
	wait := untilOpen.Seconds()
	if untilOpen == 0 || ticket.Admitted {
		ticket.Ahead = new(max(place, 0))
		wait = float64(*ticket.Ahead) / float64(room.AdmitPerSecond) / 2
	}
	ticket.PollAfterSeconds = int(min(max(wait, 1), 30))
	return ticket
}

var errNoPlace = &sale.UserError{Code: sale.NotFound, Message: "The caller has no place in this waiting room. Join it."}

// Watch sends a buyer's place, and then each change of it, until they are admitted.
func (r *Rooms) Watch(ctx context.Context, campaignID, buyerID string, send func(*sale.Ticket) bool) error {
	var last *sale.Ticket
	for {
		campaign, err := r.catalog.FindCampaign(ctx, campaignID)
		var ticket *sale.Ticket
		if err == nil {
			ticket, err = r.Ticket(ctx, campaign, buyerID)
		}
		pause := time.Second
		switch {
		case errors.Is(err, sale.ErrUnavailable) && last != nil: // The place may well outlast the outage.
		case err != nil:
			return err
		case ticket == nil:
			return errNoPlace
		default:
			if (changed(last, ticket) && !send(ticket)) || ticket.Admitted {
				return nil
			}
			// A question costs a subscriber less than a poll, so it is asked four times as often.
			last, pause = ticket, min(time.Duration(ticket.PollAfterSeconds)*time.Second/4, 5*time.Second)
		}
		if !r.rest(ctx, campaign, pause) {
			return nil
		}
	}
}

// rest waits, and reports whether ctx is still alive. An edit of the campaign cuts it short, since the buyer's turn may now come far sooner.
func (r *Rooms) rest(ctx context.Context, campaign *sale.Campaign, pause time.Duration) bool {
	for ; pause > 0; pause -= time.Second {
		select {
		case <-time.After(min(pause, time.Second)):
		case <-ctx.Done():
			return false
		}
		if campaign == nil || r.catalog.Campaign(campaign.ID) != campaign {
			break
		}
	}
	return true
}

func changed(last, next *sale.Ticket) bool {
	return last == nil || last.Admitted != next.Admitted || last.SoldOut != next.SoldOut ||
		(last.Ahead == nil) != (next.Ahead == nil) || (next.Ahead != nil && *next.Ahead != *last.Ahead)
}
