package main

import "github.com/alecthomas/kong"

// helpTexts holds the help that is too long for a struct tag. A tag refers to one as ${name}.
// A text with no full stop is followed in its tag by the default.
var helpTexts = kong.Vars{
	"demo":            "Stream a generated network, or a file, through an embedded broker and show the results.",
	"data":            "Where the graph and the models are kept",
	"embedded_broker": "Start a broker on this loopback address and create the topic. For trials only.",
	"topic":           "The topics of events",
	"start": "Where a topic that has never been read starts: earliest (the default), latest, or a date " +
		"and time.",
	"out_prefix": "The start of the output topics' names",
	"lists": "What the topics of predictions hold, such as {default: {k: 20, links: new}}. It is easiest to write " +
		"in the --config file.",
	"take_over": "Write the output topics even if they are another server's, and replace what they hold.",
	"remap":     "Confirm that nodes or ids now get other names than the stored mapping gives.",
	"group":     "Share the work with the other instances that give this consumer group.",
	"freeze":    "Keep the model's weights as they are. The data directory remembers this.",
	"quiet_after": "Give held events a verdict after this long with no input. By default it follows the stream's " +
		"pace, and is at least 5s.",
	"add_share": "Put this many of the likeliest missing links in the clean graph for each observed pair, such " +
		"as 0.01. By default only the very likely ones go in.",
	"add": "Add the N likeliest missing links; 0 adds none. By default only the very likely ones are added.",
	"survey_share": "The share of the time that refreshing the embedding, communities, labels and missing " +
		"links may take; 0 turns it off",
	"kafka_tls":          "Connect with TLS. Any of the next three flags implies it.",
	"kafka_ca":           "PEM authorities to trust, instead of the system's.",
	"sasl":               "Log in with plain, scram-sha-256, scram-sha-512 or oauthbearer.",
	"sasl_user":          "The user to log in as, or the OAuth client's id.",
	"sasl_password_file": "A file that holds the password. Or set CORVID_SASL_PASSWORD.",
	"sasl_token_url":     "Where the OAuth client gets its tokens. The password is its secret.",
	"sasl_token_file":    "Or a file with a token, which another program renews.",
	"sasl_extension":     "An extension to send with the token.",
	"compression":        "The codec of the records that Corvid writes: none, gzip, snappy, lz4 or zstd.",
	"schema_registry": "Read Avro, Protobuf and JSON Schema records with this registry. Any user and password go " +
		"in the URL, best through the variable.",
	"listen": "The API's address",
	"read_token": "A second token, for queries only: no writes, explanations, rejected records, erasure or " +
		"backups.",
	"allow_host": "Domain names under which a server with no token may be reached.",
	"memory": "The most memory to use, such as 4GiB, and at least 1GiB. The rest of the index stays on disk " +
		"(default: half of the machine's, or three quarters of a container's).",
	"min_free": "Take no input while the disk has less than this free",
	"retention": "Expire events that are this much older than recent ones, such as 90d (default: keep " +
		"everything).",
	"export_format": "csv, parquet or graphml. By default, as --out ends, or csv.",

	"history": "In place of a node: one that a visitor has just touched. Repeat it, oldest first.",
	"links":   "Which links: any, new (never met), repeat, or unanswered (to those who linked first).",
	"where": "List only nodes with this attribute, or with KEY!=VALUE without it. Repeatable: keys must all hold, " +
		"and of one key's values, any.",

	"judges": "agent,threshold,no-delayed-reward,no-diversity",
	"src": "Where the source is: a column's name or number, a path such as actor.id, @key, " +
		"@key.FIELD, @header.NAME, or =TEXT for a constant. Usual names need no flag.",
	"block_type": "Read the events of this type as blocks, not links. A server remembers this until it is given none.",
	"time_unit": "Unit of epoch numbers: s, ms, us or ns. By default the first time other than 0 " +
		"settles it.",
	"alpha": "How strongly walks prefer recent events, as a rate per second; 0 is no preference (default: auto).",
	"pool":  "How walks are merged: mean or attention (default: mean).",
	"inputs": "What the model reads: walks,history (the default, which includes reach), or for ablations " +
		"history, walks, or reach,history.",
	"settle": "Review a new pair for this much stream time, such as 6h. By default a review lasts a" +
		" number of events.",
	"shadow": "Give verdicts, but take nothing out of the walks or the clean graph. A data directory" +
		" remembers this.",
	"judge": "What turns evidence into verdicts: agent, or the ablations threshold, no-delayed-" +
		"reward and no-diversity.",
	"method":     "netrl, or neuralsparse, which needs labels and ignores times.",
	"neighbours": "With neuralsparse: how many neighbours each node may keep.",
	"moves":      "What improves the first partition: dqn, or the ablations greedy and none.",
	"features":   "Node features: node and numeric columns, or node,features with index:value pairs.",
}
