package paging

import "flashsale/internal/sale"

// The schema's names for a page of campaigns and its edges.
type (
	CampaignConnection = Connection[sale.Campaign]
	CampaignEdge       = Edge[sale.Campaign]
)

// Campaigns is a page of campaigns.
func Campaigns(campaigns []*sale.Campaign, hasPrevious, hasNext bool) *CampaignConnection {
	return &CampaignConnection{campaigns, hasPrevious, hasNext, func(c *sale.Campaign) string { return encode("campaign:" + c.ID) }}
}

// ParseCampaignCursor gives the id of the campaign that a cursor stands on; empty if there is no cursor.
func ParseCampaignCursor(cursor *string) (string, error) { return parseID(cursor, "campaign:") }
