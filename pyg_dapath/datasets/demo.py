"""A generated world of families, employers and places, whose rules are known."""

import random
from collections import Counter, defaultdict
from dataclasses import dataclass, field

import pandas as pd

from pyg_dapath.graph import KnowledgeGraph, Triple

# Each country's language and cities.
_COUNTRIES = {
    "Austria": ("German", "Vienna Graz Linz"),
    "Brazil": ("Portuguese", "Recife Salvador Curitiba"),
    "France": ("French", "Paris Lyon Nantes"),
    "Germany": ("German", "Berlin Hamburg Leipzig"),
    "Italy": ("Italian", "Rome Turin Naples"),
    "Japan": ("Japanese", "Tokyo Osaka Sendai"),
    "Kenya": ("Swahili", "Nairobi Mombasa Kisumu"),
    "Mexico": ("Spanish", "Puebla Monterrey Oaxaca"),
    "Portugal": ("Portuguese", "Lisbon Porto Braga"),
    "Spain": ("Spanish", "Madrid Seville Bilbao"),
}
_GIVEN_NAMES = """
    Ada Akira Amara Bruno Carla Chen Dara Diego Elena Emil Farah Felix Greta Hana Hugo Imani Ines Ivan Jonas
    Kenji Lena Leo Lucia Malik Marta Mateo Mira Nadia Nico Noor Olga Omar Paulo Priya Rafael Rosa Sami Sofia
    Tariq Theo Uma Vera Wanda Yara Yusuf Zoe
"""
_SURNAMES = """
    Abara Adler Baptiste Bauer Bianchi Castro Costa Dubois Duarte Endo Ferrari Fischer Garcia Haddad
    Hoffmann Ito Jansen Kamau Keller Kim Laurent Lima Lopez Marino Mendes Moreau Mori Mwangi Navarro Novak
    Okafor Ortiz Otieno Patel Petit Ramos Reyes Ricci Rossi Sato Silva Tanaka Torres Vega Vogel Weber Wolf
"""
_BRANDS = """
    Acorn Amber Beacon Birch Cedar Cobalt Comet Delta Ember Falcon Granite Harbour Heron Juniper Lantern
    Maple Meadow Nimbus Onyx Orchid Pebble Quartz Raven Summit Tidal Willow
"""
_TRADES = "Bank Books Energy Foods Freight Labs Motors Robotics Studios Textiles"
_HOBBIES = "chess cycling gardening jazz painting pottery rowing sailing theatre"
# What a description may say of a person's facts, hidden or not.
_SENTENCES = {"works_for": "Joined {} in {year}.", "born_in": "Grew up in {}."}
_DESCRIBED_SHARE = 0.5
_YEARS = range(1995, 2025)

_SYMMETRIC = ("married_to", "sibling_of")
_PEOPLE_PER_COMPANY = 16
_TEAM_SIZE = 5
_NOISE = 0.01


@dataclass(frozen=True)
class Demo:
    """A graph, the true facts that were left out of it, and a node table for ``graph.with_nodes``."""

    graph: KnowledgeGraph
    hidden: list[Triple] = field(repr=False)
    nodes: pd.DataFrame = field(repr=False, compare=False)


def demo_graph(num_people: int = 1000, hidden: float = 0.1, seed: int = 0) -> Demo:
    """Generate about nine facts a person, and hide a share of them.

    Most people follow these rules, and about one in ten breaks each:

    - spouses live in the same city, where their children are born;
    - people work for a company based where they live, and for the same one as their manager;
    - people study at the university of the city where they were born;
    - their nationality is the country of that city;
    - they speak the language of their nationality, and of the country that they live in.

    Nobody has more than one ``born_in``, ``lives_in``, ``works_for`` or ``nationality``. ``married_to`` and
    ``sibling_of`` are stored in both directions, and hidden in both. One fact in a hundred is noise.

    In ``nodes``, half of the people's descriptions name their employer, and half their birthplace, whether
    or not that fact is hidden.
    """
    if num_people < 2:
        raise ValueError(f"num_people must be at least 2, not {num_people}.")
    if not 0 <= hidden < 1:
        raise ValueError(f"hidden must be a share from 0 up to 1, not {hidden}.")
    rng = random.Random(seed)
    whole = KnowledgeGraph.from_triples(_World(num_people, rng).facts)
    twins = defaultdict(list)
    for head, relation, tail in whole.triples():
        ends = sorted([head, tail]) if relation in _SYMMETRIC else [head, tail]
        twins[relation, *ends].append((head, relation, tail))
    groups = rng.sample(list(twins.values()), round(hidden * len(twins)))
    left_out = [fact for group in groups for fact in group]
    is_left_out = whole.with_facts(whole.ids(left_out)).contains(whole.facts)
    return Demo(whole.with_facts(whole.facts[~is_left_out]), left_out, _describe(whole, rng))


def _describe(whole: KnowledgeGraph, rng: random.Random) -> pd.DataFrame:
    sentences = defaultdict(list)
    for head, relation, tail in whole.triples():
        if relation in _SENTENCES and rng.random() < _DESCRIBED_SHARE:
            sentences[head].append(_SENTENCES[relation].format(tail, year=rng.choice(_YEARS)))
        if relation == "born_in":
            sentences[head].append(f"Enjoys {rng.choice(_HOBBIES.split())}.")
    names = list(whole.entities)
    descriptions = [" ".join(sentences[name]) for name in names]
    return pd.DataFrame({"id": names, "label": names, "description": descriptions})


class _World:
    def __init__(self, num_people: int, rng: random.Random) -> None:
        self.rng = rng
        self.facts: list[Triple] = []
        self.people: list[str] = []
        self.times_named: Counter[str] = Counter()
        self.country_of: dict[str, str] = {}
        self.companies_in: dict[str, list[str]] = defaultdict(list)
        self.staff: dict[str, list[str]] = defaultdict(list)
        self.add_places(num_people)
        while len(self.people) < num_people:
            self.add_family(num_people - len(self.people))
        self.add_managers()
        self.add_noise()

    def add_places(self, num_people: int) -> None:
        for country, (language, cities) in _COUNTRIES.items():
            self.facts.append((country, "official_language", language))
            for city in cities.split():
                self.country_of[city] = country
                self.facts += [(city, "located_in", country), (f"University of {city}", "based_in", city)]
        self.cities = list(self.country_of)
        for number in range(max(len(self.cities), num_people // _PEOPLE_PER_COMPANY)):
            city = self.cities[number % len(self.cities)]
            company = self.new_name(_BRANDS.split(), self.rng.choice(_TRADES.split()))
            self.companies_in[city].append(company)
            self.facts.append((company, "based_in", city))

    def add_family(self, room: int) -> None:
        surname = self.rng.choice(_SURNAMES.split())
        home = self.rng.choice(self.cities)
        parents = [
            self.add_person(surname, self.city_like(home, 0.4), self.city_like(home, 0.95))
            for _ in range(min(2, room))
        ]
        children = [
            self.add_person(surname, self.city_like(home, 0.9), self.city_like(home, 0.5))
            for _ in range(min(self.rng.randint(0, 3), room - len(parents)))
        ]
        self.facts += [(a, "married_to", b) for a in parents for b in parents if a != b]
        self.facts += [(a, "sibling_of", b) for a in children for b in children if a != b]
        for child in children:
            is_stepchild = self.rng.random() < 0.1
            self.facts += [(parent, "parent_of", child) for parent in parents[: 1 if is_stepchild else 2]]

    def add_person(self, surname: str, birthplace: str, home: str) -> str:
        person = self.new_name(_GIVEN_NAMES.split(), surname)
        self.people.append(person)
        nationality = self.country_of[self.city_like(birthplace, 0.92)]
        facts = [("born_in", birthplace), ("lives_in", home), ("nationality", nationality)]
        for country, chance in ((nationality, 0.97), (self.country_of[home], 0.85)):
            if self.rng.random() < chance:
                facts.append(("speaks", _COUNTRIES[country][0]))
        if self.rng.random() < 0.7:
            facts.append(("studied_at", f"University of {self.city_like(birthplace, 0.85)}"))
        if self.rng.random() < 0.9:
            company = self.rng.choice(self.companies_in[self.city_like(home, 0.9)])
            self.staff[company].append(person)
            facts.append(("works_for", company))
        self.facts += [(person, relation, tail) for relation, tail in facts]
        return person

    def add_managers(self) -> None:
        for staff in self.staff.values():
            self.rng.shuffle(staff)
            self.facts += [
                (staff[rank // _TEAM_SIZE], "manages", name) for rank, name in enumerate(staff[1:])
            ]

    def add_noise(self) -> None:
        """Add facts that no rule explains, only to relations that may have several answers."""
        languages = [language for language, _ in _COUNTRIES.values()]
        universities = [f"University of {city}" for city in self.cities]
        tails = [("speaks", languages), ("studied_at", universities), ("manages", self.people)]
        for _ in range(round(_NOISE * len(self.facts))):
            relation, pool = self.rng.choice(tails)
            head, tail = self.rng.choice(self.people), self.rng.choice(pool)
            if head != tail:
                self.facts.append((head, relation, tail))

    def city_like(self, city: str, chance: float) -> str:
        """This city with the given chance, and otherwise any city."""
        return city if self.rng.random() < chance else self.rng.choice(self.cities)

    def new_name(self, first_words: list[str], last_word: str) -> str:
        """An unused name, numbered only once every first word has been taken."""
        names = [f"{word} {last_word}" for word in self.rng.sample(first_words, len(first_words))]
        name = min(names, key=self.times_named.__getitem__)
        self.times_named[name] += 1
        return name if self.times_named[name] == 1 else f"{name} {self.times_named[name]}"
