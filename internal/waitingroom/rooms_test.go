package waitingroom

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"
	"pgregory.net/rapid"

	"flashsale/internal/link"
	"flashsale/internal/sale"
	"flashsale/internal/testenv"
	"flashsale/internal/testenv/property"
)

// noon is as large as real instants are, so that a script which lost digits would show it.
const noon sale.Instant = 1_800_000_000_000_000

// scene is one room that three nodes share. It is their clock and their catalog.
type scene struct {
	t        rapid.TB
	client   redis.UniversalClient
	nodes    []*Rooms
	now      sale.Instant
	campaign sale.Campaign
	soldOut  bool
}

func (s *scene) Now() sale.Instant              { return s.now }
func (s *scene) Campaign(string) *sale.Campaign { return &s.campaign }
func (s *scene) InStock(string) bool            { return !s.soldOut }

func (s *scene) FindCampaign(context.Context, string) (*sale.Campaign, error) {
	return &s.campaign, nil
}

func onEachRedis(t *testing.T, test func(*testing.T, redis.UniversalClient)) {
	for name, start := range map[string]func(*testing.T) string{
		"miniredis": func(t *testing.T) string { return "redis://" + miniredis.RunT(t).Addr() },
		"redis":     func(t *testing.T) string { return testenv.StartRedis(t).URL },
	} {
		t.Run(name, func(t *testing.T) {
			client, err := link.NewClient(start(t), link.Single)
			if err != nil {
				t.Fatal(err)
			}
			defer client.Close()
			test(t, client)
		})
	}
}

// newScene makes an empty room that opens a second from now.
func newScene(t rapid.TB, client redis.UniversalClient, secret string, room sale.WaitingRoom) *scene {
	room.OpensAt += noon
	s := &scene{t: t, client: client, now: room.OpensAt.Add(-time.Second), campaign: sale.Campaign{ID: "drop", WaitingRoom: &room}}
	s.check(client.FlushAll(context.Background()).Err())
	for range 3 {
		l := link.New(client, link.NewKeys(sale.Deployment{ID: "test", Partitions: 1, Secret: secret}), 1)
		l.Restore()
		s.nodes = append(s.nodes, New(l, s, s))
	}
	return s
}

func (s *scene) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// join has the buyers join on each node in turn.
func (s *scene) join(buyers ...string) (tickets []*sale.Ticket) {
	for i, buyer := range buyers {
		ticket, err := s.nodes[i%len(s.nodes)].Join(context.Background(), &s.campaign, buyer)
		s.check(err)
		tickets = append(tickets, ticket)
	}
	return tickets
}

func (s *scene) ticket(buyer string) *sale.Ticket {
	ticket, err := s.nodes[0].Ticket(context.Background(), &s.campaign, buyer)
	s.check(err)
	return ticket
}

// pass lets time go by while every node ticks.
func (s *scene) pass(d time.Duration) {
	for ; d > 0; d -= TickInterval {
		s.now = s.now.Add(min(d, TickInterval))
		for _, node := range s.nodes {
			_, err := node.Tick(context.Background())
			s.check(err)
		}
	}
}

func (s *scene) members(key func(string) string) []string {
	members, err := s.client.ZRange(context.Background(), key("drop"), 0, -1).Result()
	s.check(err)
	return members
}

func (s *scene) waiting() []string { return s.members(s.nodes[0].link.Waiting) }
func (s *scene) admitted() int     { return len(s.members(s.nodes[0].link.Admitted)) }

func buyers(prefix string, count int) (ids []string) {
	for i := range count {
		ids = append(ids, fmt.Sprintf("%s-%04d", prefix, i))
	}
	return ids
}

func TestEarlyBuyersAreShuffledAndLateOnesFollow(t *testing.T) {
	onEachRedis(t, func(t *testing.T, client redis.UniversalClient) {
		early, late := buyers("early", 60), []string{"z", "a", "m"}
		draw := func(secret string, opens sale.Instant, order []string) []string {
			s := newScene(t, client, secret, sale.WaitingRoom{OpensAt: opens, AdmitPerSecond: 1, AdmissionSeconds: 60})
			for _, ticket := range s.join(order...) {
				if ticket.Ahead != nil || ticket.Admitted {
					t.Fatalf("a ticket before the opening gives away %+v", ticket)
				}
			}
			s.now = s.campaign.WaitingRoom.OpensAt
			s.join(late...)
			queue := s.waiting()
			if !slices.Equal(queue[len(early):], late) {
				t.Errorf("the back is %v", queue[len(early):])
			}
			for i, ticket := range s.join(queue...) {
				if *ticket.Ahead != i {
					t.Errorf("joining again moved a buyer from %d to %d", i, *ticket.Ahead)
				}
			}
			return queue[:len(early)]
		}

		queue := draw("secret", 0, early)
		backwards := slices.Clone(early)
		slices.Reverse(backwards)
		if again := draw("secret", 0, slices.Concat(backwards, early)); !slices.Equal(again, queue) {
			t.Errorf("the order or the number of joins counts:\n%v\n%v", queue, again)
		}
		for what, other := range map[string][]string{"arrival": early, "another shop": draw("other", 0, early), "the next drop": draw("secret", 1, early)} {
			if slices.Equal(other, queue) {
				t.Errorf("%s gives the order away", what)
			}
		}
	})
}

func TestLotsAreEven(t *testing.T) {
	const draws, places = 8000, 4
	rooms := &Rooms{link: &link.Link{}}
	var won [places]int
	for i := range draws {
		rooms.link.Secret = strconv.Itoa(i)
		var lots []int64
		for _, buyer := range buyers("fan", places) {
			lots = append(lots, rooms.lot(&sale.Campaign{ID: "drop", WaitingRoom: &sale.WaitingRoom{}}, buyer))
		}
		won[slices.Index(lots, slices.Min(lots))]++
	}
	if slices.Min(won[:]) < draws/places*9/10 {
		t.Errorf("first places are %v", won)
	}
}

func TestTheRateHoldsHoweverNodesCall(t *testing.T) {
	onEachRedis(t, func(t *testing.T, client redis.UniversalClient) {
		property.Check(t, func(t *rapid.T) {
			rate := rapid.IntRange(1, 12).Draw(t, "rate")
			s := newScene(t, client, "secret", sale.WaitingRoom{AdmitPerSecond: rate, AdmissionSeconds: 60})
			_, err := s.nodes[0].ask(s.joins(buyers("fan", 40)))
			s.check(err)
			queue := s.waiting()
			s.now = s.campaign.WaitingRoom.OpensAt
			steps := rapid.SliceOfN(rapid.IntRange(0, 250), 1, 10).Draw(t, "steps")
			for i, step := range steps {
				s.now = s.now.Add(time.Duration(step) * time.Millisecond)
				_, err := s.nodes[i%len(s.nodes)].Ticket(context.Background(), &s.campaign, "fan-0000")
				s.check(err)
			}
			due := int(s.now.Sub(s.campaign.WaitingRoom.OpensAt).Milliseconds()) * rate / 1000
			if s.admitted() != due || !slices.Equal(s.waiting(), queue[due:]) {
				t.Fatalf("%d are admitted, want the first %d", s.admitted(), due)
			}
		})
	})
}

// joins is one batch, which is quicker than a call for each buyer.
func (s *scene) joins(buyers []string) (questions []question) {
	for _, buyer := range buyers {
		questions = append(questions, question{&s.campaign, buyer, true, s.nodes[0].lot(&s.campaign, buyer)})
	}
	return questions
}

func TestAHaltIsNotMadeUpFor(t *testing.T) {
	onEachRedis(t, func(t *testing.T, client redis.UniversalClient) {
		s := newScene(t, client, "secret", sale.WaitingRoom{AdmitPerSecond: 10, AdmissionSeconds: 3600})
		s.join(buyers("fan", 60)...)
		after := func(what string, d time.Duration, want int) {
			t.Helper()
			if s.pass(d); s.admitted() != want {
				t.Errorf("%s: %d are admitted, want %d", what, s.admitted(), want)
			}
		}
		after("until the opening", time.Second, 0)
		after("a second after it", time.Second, 10)
		for i, halted := range []*bool{&s.campaign.Paused, &s.soldOut} {
			*halted = true
			after("in a halt", 2*time.Second, 10+10*i)
			if ticket := s.ticket(s.waiting()[0]); ticket.SoldOut != s.soldOut {
				t.Errorf("the ticket is %+v", ticket)
			}
			*halted = false
			after("a tick after the halt", TickInterval, 11+10*i)
			after("a second after it", time.Second-TickInterval, 20+10*i)
		}
		s.now = s.now.Add(time.Minute)
		after("after a minute without any node", TickInterval, 33)
	})
}

func TestTheHighestRateIsMet(t *testing.T) {
	client, err := link.NewClient(testenv.StartRedis(t).URL, link.Single)
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	s := newScene(t, client, "secret", sale.WaitingRoom{AdmitPerSecond: 100_000, AdmissionSeconds: 60})
	for chunk := range slices.Chunk(buyers("fan", 11_000), 500) {
		_, err := s.nodes[0].ask(s.joins(chunk))
		s.check(err)
	}
	if s.pass(time.Second + TickInterval); s.admitted() != 10_000 {
		t.Errorf("%d are admitted after one tick", s.admitted())
	}
}

func TestAnAdmissionEndsAndItsBuyerJoinsAtTheBack(t *testing.T) {
	onEachRedis(t, func(t *testing.T, client redis.UniversalClient) {
		s := newScene(t, client, "secret", sale.WaitingRoom{AdmitPerSecond: 1, AdmissionSeconds: 2})
		s.join(buyers("fan", 10)...)
		first := s.waiting()[0]
		s.pass(4*time.Second - time.Millisecond)
		if ticket := s.join(first)[0]; !ticket.Admitted {
			t.Errorf("just before the end: %+v", ticket)
		}
		if s.pass(time.Millisecond); s.ticket(first) != nil {
			t.Errorf("at the end: %+v", s.ticket(first))
		}
		if ticket := s.join(first)[0]; ticket.Admitted || *ticket.Ahead != 7 {
			t.Errorf("joining again: %+v", ticket)
		}
	})
}

func TestBuyersPollLessTheFurtherBackTheyAre(t *testing.T) {
	room := &sale.WaitingRoom{AdmitPerSecond: 10, AdmissionSeconds: 300}
	for place, want := range map[int]int{admitted: 1, 0: 1, 100: 5, 200_000: 30} {
		if got := newTicket(room, place, 0, false).PollAfterSeconds; got != want {
			t.Errorf("at %d: %d s, want %d", place, got, want)
		}
	}
}
