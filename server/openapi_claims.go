package server

import (
	"net/http"

	"github.com/mcplookout/lookout/server/claim"
)

// claimSecret names the security scheme of the routes that open a claim.
const claimSecret = "claimSecret"

func requestOf[Body any]() object { return object{"required": true, "content": contentOf[Body]()} }

func claimOperations(target object) []operation {
	withSecret := func(pattern, id, summary string, body object) operation {
		o := operation{pattern, object{"operationId": id, "summary": summary, "security": []object{{claimSecret: []string{}}}}, map[int]object{
			http.StatusOK:           answerOf[claim.Status]("The claim as it now stands."),
			http.StatusUnauthorized: answerOf[claim.Refusal]("No secret was sent."),
			http.StatusForbidden:    answerOf[claim.Refusal]("The secret opens no claim on that endpoint."),
			http.StatusConflict:     answerOf[claim.Refusal]("Nothing was done: token_not_found, claim_not_active, nothing_to_approve, list_changed or baseline_locked."),
		}}
		if body == nil {
			o.fields["parameters"] = []object{target}
		} else {
			o.fields["requestBody"] = body
		}
		return o
	}
	return []operation{
		{"POST /api/v1/claims", object{"operationId": "requestClaim", "summary": "Asks for a claim on one endpoint.", "requestBody": requestOf[claimTarget]()}, map[int]object{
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
