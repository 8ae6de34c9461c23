"""What a drawn person wears, and how a caption says it."""

import random
from dataclasses import dataclass
from typing import Self

COLOURS = {
    "black": (24, 24, 27),
    "white": (240, 240, 236),
    "grey": (130, 132, 136),
    "red": (205, 30, 36),
    "orange": (242, 130, 24),
    "yellow": (244, 214, 40),
    "green": (36, 146, 66),
    "blue": (34, 82, 200),
    "purple": (122, 52, 168),
    "pink": (244, 146, 184),
    "brown": (112, 70, 38),
}
HAIR = {"black": (20, 18, 18), "brown": (96, 60, 34), "blonde": (222, 190, 112)}
SKIN = ((244, 208, 178), (222, 172, 132), (168, 116, 80), (112, 74, 50))


@dataclass(frozen=True)
class Figure:
    woman: bool
    skin: tuple[int, int, int]
    hair: str
    top: str
    top_colour: str
    bottom: str
    bottom_colour: str
    shoes: str
    bag: str | None
    bag_colour: str

    @classmethod
    def invent(cls, rng: random.Random) -> Self:
        woman, colours = rng.random() < 0.5, list(COLOURS)
        top_colour, bag_colour = rng.sample(colours, 2)
        return cls(
            woman=woman,
            skin=rng.choice(SKIN),
            hair=rng.choice(list(HAIR)),
            top=rng.choice(("t-shirt", "jacket", "coat")),
            top_colour=top_colour,
            bottom=rng.choice(("pants", "shorts", "skirt") if woman else ("pants", "shorts")),
            bottom_colour=rng.choice(colours),
            shoes=rng.choice(("black", "white", "red", "brown")),
            bag=rng.choice((None, "backpack", "handbag")),
            bag_colour=bag_colour,
        )

    def caption(self, rng: random.Random) -> str:
        who, they = ("woman", "She") if self.woman else ("man", "He")
        top, shoes = _one(self.top_colour, self.top), f"{self.shoes} shoes"
        bottom = _one(self.bottom_colour, "skirt") if self.bottom == "skirt" else f"{self.bottom_colour} {self.bottom}"
        hair = f"{'long' if self.woman else 'short'} {self.hair} hair"
        outfit = rng.choice(
            (
                f"A {who} with {hair} is wearing {top}, {bottom} and {shoes}.",
                f"A {who} in {top} and {bottom}, with {shoes}.",
                f"The {who} wears {bottom} and {top}. {they} has {hair}.",
            )
        )
        return f"{outfit} {they} carries {_one(self.bag_colour, self.bag)}." if self.bag else outfit


def _one(colour: str, thing: str) -> str:
    return f"{'an' if colour == 'orange' else 'a'} {colour} {thing}"
