package server

import (
	"net/http"

	"github.com/mcplookout/lookout/server/claim"
)

// claimSecret names the security scheme of the routes that open a claim.
const claimSecret = "claimSecret"

type securityScheme struct {
	Type        string `json:"type"`
	Scheme      string `json:"scheme"`
	Description string `json:"description"`
}

func securitySchemes() map[string]securityScheme {
	return map[string]securityScheme{claimSecret: {"http", "bearer", "The secret that was given, once, when the claim was asked for."}}
}

type requestBody struct {
	Required bool               `json:"required"`
	Content  map[string]content `json:"content"`
}

func requestOf[Body any]() *requestBody { return &requestBody{true, answerOf[Body]("").Content} }

func claimOperations(target parameter) []operation {
	withSecret := func(pattern, id, summary string, body *requestBody) operation {
		o := operation{pattern: pattern, ID: id, Summary: summary, Body: body, Security: []map[string][]string{{claimSecret: {}}}, Responses: map[int]answer{
			http.StatusOK:           answerOf[claim.Status]("The claim as it now stands."),
			http.StatusUnauthorized: answerOf[claim.Refusal]("No secret was sent."),
			http.StatusForbidden:    answerOf[claim.Refusal]("The secret opens no claim on that endpoint."),
			http.StatusConflict:     answerOf[claim.Refusal]("Nothing was done: token_not_found, claim_not_active, nothing_to_approve, list_changed or baseline_locked."),
		}}
		if body == nil {
			o.Parameters = []parameter{target}
		}
		return o
	}
	return []operation{
		{pattern: "POST /api/v1/claims", ID: "requestClaim", Summary: "Asks for a claim on one endpoint.", Body: requestOf[claimTarget](), Responses: map[int]answer{
			http.StatusCreated:  answerOf[claim.Status]("The pending claim, with the token to publish and, this once, its secret."),
			http.StatusNotFound: answerOf[claim.Refusal]("Lookout has no record of the endpoint."),
		}},
		withSecret("GET /api/v1/claims", "getClaim", "The claim, with the fingerprints of the latest tool list and of the baseline.", nil),
		withSecret("POST /api/v1/claims/verify", "verifyClaim", "Looks for the token now. Finding it makes the claim active.", requestOf[claimTarget]()),
		withSecret("POST /api/v1/claims/approve", "approveBaseline", "Makes the latest tool list the baseline, if it has that fingerprint.", requestOf[claimApproval]()),
		withSecret("PATCH /api/v1/claims", "chooseContact", "Sets the probe interval, or opts out or back in.", requestOf[claimChoices]()),
		withSecret("DELETE /api/v1/claims", "releaseClaim", "Gives the claim up, which undoes its interval and opt-out.", nil),
	}
}
