"""A workflow built in Python, from two patterns that are written as functions.

python workflows/patterns.py > tagline.yaml
turnout run tagline.yaml --input '{"product": "A folding ladder"}'
"""

from turnout import build


def best_of(count: int, maker: build.Agent, score: str) -> build.Map:
    """Let several agents try, each with the node's input, and keep the result that scores highest."""
    return build.Map(
        items=list(range(count)), each=maker.but(input="{{ parent }}"), join=build.Best(best=score)
    )


def until_approved(
    name: str, maker: build.Map, question: str, then: str, rounds: int
) -> dict[str, build.Node]:
    """Put what `maker` gives to a person, and send it back until they approve."""
    review = f"{name}_review"
    notes = {"brief": "{{ run.input }}", "notes": f"{{{{ nodes.{review}.notes | default(null) }}}}"}
    return {
        name: maker.but(input=notes, max_visits=rounds, next=review),
        review: build.Human(
            prompt=question,
            output_schema={"properties": {"notes": {"type": "string"}}},
            next={"approve": then, "again": name},
        ),
    }


writer = build.Agent(
    prompt="Write a tagline for {{ input.brief.product }}, and heed any notes.",
    output_schema={"type": "string", "minLength": 1},
)
shortest = best_of(3, writer, score="{{ 0 - (output | length) }}")

tagline = build.Workflow(
    "tagline",
    {
        **until_approved("write", shortest, 'Shall we use "{{ input }}"?', then="done", rounds=2),
        "done": build.Exit(input="{{ nodes.write }}"),
    },
    description="Three agents write a tagline, and a person decides on the shortest.",
    input_schema={"type": "object", "required": ["product"]},
)

if __name__ == "__main__":
    print(tagline.to_yaml(), end="")
