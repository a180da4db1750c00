"""Rules on accented text, with rows that spell it both ways."""

import unicodedata

import rulegen


def accented():
    answers = {"Zürich": "swiss", "Việt Trì": "asian", "서울": "asian", "Rome": "other"}
    table = [{"city": city, "y": y} for city, y in answers.items()] * 9
    table += [{"city": "Oslo", "y": y} for y in ("sweet", "street", "blank")]
    model = rulegen.learn(table, algorithm="id3", missing="city=néant").edit(
        add=[
            "city contains crème -> sweet",
            "city contains straße -> street",
            "city is missing -> blank",
        ]
    )
    texts = [*answers, "néant", "la crème", "LA CRÈME", "HAUPTSTRAẞE", "Zurich"]
    forms = ("NFC", "NFD")
    return model, [{"city": unicodedata.normalize(f, text)} for text in texts for f in forms]
