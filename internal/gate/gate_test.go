package gate_test

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/alicebob/miniredis/v2"
	"pgregory.net/rapid"

	"flashsale/internal/gate"
	"flashsale/internal/link"
	"flashsale/internal/sale"
	"flashsale/internal/testenv"
)

// TestMain fixes the seed, unless the command line gives another.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.steps": "60", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

// noon is as large as real instants are, so that a script which lost digits would show it.
const noon sale.Instant = 1_800_000_000_000_000

var buyers = []string{"ann", "Ann", "bob"}

type stoppedClock struct{}

func (stoppedClock) Now() sale.Instant { return noon }

func TestAGateFollowsSQLInWhateverOrderItHears(t *testing.T) {
	for name, start := range map[string]func(*testing.T) string{
		"miniredis": func(t *testing.T) string { return "redis://" + miniredis.RunT(t).Addr() },
		"redis":     func(t *testing.T) string { return testenv.StartRedis(t).URL },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			client, err := link.NewClient(start(t), link.Single)
			if err != nil {
				t.Fatal(err)
			}
			defer client.Close()
			rapid.Check(t, func(t *rapid.T) {
				if err := client.FlushAll(t.Context()).Err(); err != nil {
					t.Fatal(err)
				}
				l := link.New(client, link.NewKeys(sale.Deployment{ID: "test", Partitions: 16}), 1)
				l.Restore()
				playPair(t, l)
			})
		})
	}
}

// playPair drives two SKUs, which are either both in one campaign or both in none.
func playPair(t *rapid.T, l *link.Link) {
	gates, campaign := gate.New(l, stoppedClock{}), (*sale.Campaign)(nil)
	if rapid.IntRange(0, 2).Draw(t, "in a campaign") > 0 {
		campaign = &sale.Campaign{ID: "drop", PerBuyerLimit: new(3)}
	}
	pair := [2]*play{{}, {}}
	for i, p := range pair {
		*p = play{link: l, gates: gates, other: pair[1-i], model: model{sku: sale.Sku{ID: fmt.Sprint("shoe-", i)}, campaign: campaign, sibling: &pair[1-i].model}}
		if campaign != nil {
			p.sku.CampaignID = campaign.ID
		}
	}
	both := func(step func(*play, *rapid.T)) {
		step(pair[0], t)
		step(pair[1], t)
	}
	actions := map[string]func(*rapid.T){"catch up": func(t *rapid.T) { pair[0].catchUpBoth(t) }}
	for name, step := range map[string]func(*play, *rapid.T){
		"place": (*play).place, "place again": (*play).place, "place past the gate": (*play).placeDirectly, "write": (*play).write,
		"move": (*play).move, "edit": (*play).edit, "edit the campaign": (*play).editCampaign, "tell": (*play).tell, "lose the gate": (*play).loseGate,
	} {
		actions[name] = func(t *rapid.T) { step(pair[rapid.IntRange(0, 1).Draw(t, "sku")], t) }
	}
	both((*play).edit)
	pair[0].catchUpBoth(t)
	t.Repeat(actions)
	both(func(p *play, t *rapid.T) {
		for len(p.pending) > 0 {
			p.write(t)
		}
	})
	pair[0].catchUpBoth(t)
}

// play drives a real gate beside the model.
type play struct {
	model
	link  *link.Link
	gates *gate.Gates
	other *play
	// told marks the commits that the gate has heard of at least once.
	told map[int]bool
}

func (p *play) untold() (commits []int) {
	for i := range p.history {
		if !p.told[i] {
			commits = append(commits, i)
		}
	}
	return commits
}

func (p *play) drawOrder(t *rapid.T) *sale.Order {
	order := p.link.NewOrder(rapid.SampledFrom(buyers).Draw(t, "buyer"), p.sku.ID,
		fmt.Sprint(rapid.IntRange(0, 5).Draw(t, "key")), rapid.IntRange(1, 3).Draw(t, "quantity"), noon+sale.Instant(rapid.IntRange(-1, 1).Draw(t, "at")))
	order.CampaignID = p.sku.CampaignID
	return order
}

func (p *play) partition() int { return p.link.Partition(cmp.Or(p.sku.CampaignID, p.sku.ID)) }

func (p *play) editCampaign(t *rapid.T) {
	if p.campaign == nil {
		t.Skip("there is no campaign")
	}
	p.campaign.PerBuyerLimit = rapid.Ptr(rapid.IntRange(1, 5), true).Draw(t, "limit")
	p.campaign.Paused = rapid.IntRange(0, 4).Draw(t, "paused") == 4
}

func (p *play) place(t *rapid.T) {
	order := p.drawOrder(t)
	got := p.gates.Place(order, p.campaign)
	if outcome, reason := p.verdict(order); len(p.untold())+len(p.other.untold()) == 0 && (got.Outcome != outcome || got.Reason != reason) {
		t.Fatalf("the gate says %+v, want outcome %d and reason %q", got, outcome, reason)
	}
	switch got.Outcome {
	case gate.Accepted:
		p.pending = append(p.pending, order)
	case gate.Settled:
		if p.find(order.ID) == nil {
			t.Fatal("the gate calls an order settled that SQL does not have")
		}
	case gate.Unknown, gate.NotAsked, gate.Full:
		t.Fatalf("the gate says %+v", got)
	}
}

func (p *play) placeDirectly(t *rapid.T) { p.settle(p.drawOrder(t)) }

func (p *play) write(t *rapid.T) {
	if len(p.pending) == 0 {
		t.Skip("nothing is pending")
	}
	i := rapid.IntRange(0, len(p.pending)-1).Draw(t, "pending")
	p.settle(p.pending[i])
	p.pending = slices.Delete(p.pending, i, i+1)
}

func (p *play) move(t *rapid.T) {
	if len(p.orders) == 0 {
		t.Skip("there are no orders")
	}
	order := p.orders[rapid.IntRange(0, len(p.orders)-1).Draw(t, "order")]
	moves := []sale.Move{sale.Cancel, sale.Pay("pay")}
	if order.Status == sale.Paid {
		moves = []sale.Move{sale.Refund(true), sale.Refund(false)}
	}
	if next, _ := moves[rapid.IntRange(0, 1).Draw(t, "move")](order, noon); next != order {
		p.commit(next)
	}
}

func (p *play) edit(t *rapid.T) {
	p.sku.Total = p.sku.Taken + rapid.IntRange(0, 8).Draw(t, "stock")
	p.sku.PerBuyerLimit = rapid.Ptr(rapid.IntRange(1, 4), true).Draw(t, "limit")
	p.sku.Schedule = sale.Schedule{State: sale.StateActive}
	if rapid.IntRange(0, 3).Draw(t, "scheduled") == 3 {
		instant := rapid.Ptr(rapid.SampledFrom([]sale.Instant{noon, noon + 1}), true)
		p.sku.Schedule = sale.Schedule{
			State:    rapid.SampledFrom([]sale.SkuState{sale.StateActive, sale.StatePaused, sale.StateArchived}).Draw(t, "state"),
			StartsAt: instant.Draw(t, "starts"), EndsAt: instant.Draw(t, "ends"),
		}
	}
	p.commit()
}

// tell delivers any one commit, new or old.
func (p *play) tell(t *rapid.T) { p.deliver(t, rapid.IntRange(0, len(p.history)-1).Draw(t, "commit")) }

func (p *play) deliver(t *rapid.T, commit int) {
	if err := p.link.Run(p.gates.Settle(p.history[commit])...); err != nil {
		t.Fatal(err)
	}
	if p.told == nil {
		p.told = map[int]bool{}
	}
	p.told[commit] = true
	// An order that was also placed past the gate stops being pending when the gate hears of it.
	for _, order := range p.history[commit].Orders {
		p.pending = slices.DeleteFunc(p.pending, func(pending *sale.Order) bool { return pending.ID == order.ID })
	}
}

// loseGate leaves the gate to be built again from the same commits.
func (p *play) loseGate(t *rapid.T) {
	if len(p.pending) > 0 {
		t.Skip("a rebuilt gate does not count the orders that the lost one accepted")
	}
	if err := p.link.Run(link.Command("del", p.link.Gate(p.partition(), p.sku.ID))); err != nil {
		t.Fatal(err)
	}
	p.told = nil
}

// catchUp delivers the remaining commits in any order, after which the gate must equal the model.
func (p *play) catchUp(t *rapid.T) {
	for _, commit := range rapid.Permutation(p.untold()).Draw(t, "commits") {
		p.deliver(t, commit)
	}
	want, held, flight := map[string]string{}, map[string]int{}, 0
	for _, o := range p.orders {
		want["o"+o.ID] = fmt.Sprint(o.Version, o.Held(), o.Taken())
		held[o.BuyerID] += o.Held()
	}
	for _, o := range p.pending {
		want["o"+o.ID] = fmt.Sprint(0, o.Quantity, o.Quantity, int64(o.CreatedAt))
		held[o.BuyerID], flight = held[o.BuyerID]+o.Quantity, flight+o.Quantity
	}
	for buyer, units := range held {
		want["b"+buyer] = fmt.Sprint(units)
	}
	for field, value := range map[string]any{
		"open": 1, "version": p.sku.Version, "total": p.sku.Total, "taken": p.sku.Taken,
		"heard": p.sku.OrderVersions, "used": p.sku.Taken + flight, "flight": flight,
	} {
		want[field] = fmt.Sprint(value)
	}
	got := p.link.Client().HGetAll(t.Context(), p.link.Gate(p.partition(), p.sku.ID)).Val()
	maps.DeleteFunc(got, func(field, _ string) bool {
		return want[field] == "" && !strings.HasPrefix(field, "o") && !strings.HasPrefix(field, "b")
	})
	if !maps.Equal(got, want) {
		t.Fatalf("the gate holds\n%v\nwant\n%v", got, want)
	}
}

// catchUpBoth also checks what the two gates may share: a queue, and the campaign's holdings.
func (p *play) catchUpBoth(t *rapid.T) {
	pending := map[int]int{}
	for _, each := range []*play{p, p.other} {
		each.catchUp(t)
		pending[each.partition()] += len(each.pending)
	}
	for partition, want := range pending {
		if queued := p.link.Client().HLen(t.Context(), p.link.Queue(partition)).Val(); int(queued) != want {
			t.Fatalf("%d orders are queued, want %d", queued, want)
		}
	}
	if p.campaign == nil {
		return
	}
	holdings := p.link.Client().HGetAll(t.Context(), p.link.Holdings(p.campaign.ID, 1)).Val()
	for _, buyer := range buyers {
		if got, want := cmp.Or(holdings["t"+buyer], "0"), fmt.Sprint(p.withPending(buyer)+p.other.withPending(buyer)); got != want {
			t.Fatalf("%s holds %s across the campaign, want %s", buyer, got, want)
		}
	}
}
