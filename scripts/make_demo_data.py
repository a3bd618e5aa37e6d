"""Write src/bakeoff/demo/questions.csv: the questions below, with two real models' unedited greedy answers.

Needs the `torch` extra, 4 GB of downloads and 8 GB of memory.
"""

import csv
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

TARGET = Path(__file__).parent.parent / "src" / "bakeoff" / "demo" / "questions.csv"
MODELS = {
    "SmolLM2-135M": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "SmolLM2-1.7B": "HuggingFaceTB/SmolLM2-1.7B-Instruct",
}
INSTRUCTION = "Answer in one short sentence."
MAX_NEW_TOKENS = 96
BATCH_SIZE = 12

QUESTIONS = {
    "geography": [
        ("What is the capital of Australia?", "Canberra"),
        ("Which river flows through Cairo?", "The Nile"),
        ("Which is the largest ocean?", "The Pacific Ocean"),
        ("In which country is Machu Picchu?", "Peru"),
        ("What is the capital of Canada?", "Ottawa"),
        ("Which is the highest mountain in Africa?", "Kilimanjaro"),
        ("Which country has the largest area?", "Russia"),
        ("What is the currency of Japan?", "The yen"),
        ("What is the official language of Brazil?", "Portuguese"),
        ("Which river flows through Budapest?", "The Danube"),
        ("What is the capital of Kenya?", "Nairobi"),
        ("Which strait separates Spain from Morocco?", "The Strait of Gibraltar"),
    ],
    "science": [
        ("Which planet is closest to the Sun?", "Mercury"),
        ("Which gas makes up most of the Earth's atmosphere?", "Nitrogen"),
        ("Which element has the symbol Fe?", "Iron"),
        ("Which organ produces insulin?", "The pancreas"),
        ("Which is the largest planet in the solar system?", "Jupiter"),
        ("What is the hardest natural mineral?", "Diamond"),
        ("Which pigment makes leaves green?", "Chlorophyll"),
        ("What is the SI unit of electrical resistance?", "The ohm"),
        ("Which is the longest bone in the human body?", "The femur"),
        ("Which is the largest moon of Saturn?", "Titan"),
        ("Which metal is liquid at room temperature?", "Mercury"),
        ("A lack of which vitamin causes scurvy?", "Vitamin C"),
    ],
    "history": [
        ("In which year did the Second World War end?", "1945"),
        ("Who was the first person to walk on the Moon?", "Neil Armstrong"),
        ("In which year did the Berlin Wall fall?", "1989"),
        ("Who was the first emperor of Rome?", "Augustus"),
        ("Which volcano buried Pompeii?", "Vesuvius"),
        ("Who was the first person to travel into space?", "Yuri Gagarin"),
        ("From which country did the United States buy Alaska?", "Russia"),
        ("Who discovered penicillin?", "Alexander Fleming"),
        ("In which year did the Titanic sink?", "1912"),
        ("Who led the first expedition to reach the South Pole?", "Roald Amundsen"),
        ("Who was the second president of the United States?", "John Adams"),
        ("In which battle was Napoleon finally defeated?", "The Battle of Waterloo"),
    ],
    "arts": [
        ("Who painted the Mona Lisa?", "Leonardo da Vinci"),
        ("Who wrote Pride and Prejudice?", "Jane Austen"),
        ("Who composed The Four Seasons?", "Antonio Vivaldi"),
        ("Who wrote the novel Frankenstein?", "Mary Shelley"),
        ("Who painted The Scream?", "Edvard Munch"),
        ("Who wrote Things Fall Apart?", "Chinua Achebe"),
        ("In which city is Romeo and Juliet set?", "Verona"),
        ("Who composed the ballet Swan Lake?", "Tchaikovsky"),
        ("Who directed the film Jaws?", "Steven Spielberg"),
        ("Which instrument did Miles Davis play?", "The trumpet"),
        ("Who sculpted The Thinker?", "Auguste Rodin"),
        ("Who wrote Don Quixote?", "Miguel de Cervantes"),
    ],
    "numbers": [
        ("What is 7 times 8?", "56"),
        ("How many sides does a hexagon have?", "6"),
        ("What is the square root of 144?", "12"),
        ("How many minutes are there in three hours?", "180"),
        ("What is the smallest prime number?", "2"),
        ("What is 100 minus 37?", "63"),
        ("How many days are there in a leap year?", "366"),
        ("How many degrees are there in a right angle?", "90"),
        ("What is 15% of 200?", "30"),
        ("How many bits are there in a byte?", "8"),
        ("How many edges does a cube have?", "12"),
        ("What is half of 86?", "43"),
    ],
}


def answers(name: str, questions: list[str]) -> list[str]:
    tokenizer = AutoTokenizer.from_pretrained(name, padding_side="left")
    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    texts: list[str] = []
    for start in range(0, len(questions), BATCH_SIZE):
        chats = [
            [{"role": "system", "content": INSTRUCTION}, {"role": "user", "content": question}]
            for question in questions[start : start + BATCH_SIZE]
        ]
        inputs = tokenizer.apply_chat_template(
            chats, add_generation_prompt=True, padding=True, return_tensors="pt", return_dict=True
        )
        output = model.generate(**inputs, do_sample=False, max_new_tokens=MAX_NEW_TOKENS)
        texts += tokenizer.batch_decode(output[:, inputs["input_ids"].shape[1] :], skip_special_tokens=True)
        print(f"{name}: {len(texts)} of {len(questions)}", flush=True)
    return texts


def main() -> None:
    cases = [
        (f"{tag}-{number:02}", tag, question, reference)
        for tag, pairs in QUESTIONS.items()
        for number, (question, reference) in enumerate(pairs, 1)
    ]
    columns = [answers(name, [case[2] for case in cases]) for name in MODELS.values()]
    with TARGET.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["id", "tags", "prompt", "reference", *MODELS])
        writer.writerows((*case, *replies) for case, *replies in zip(cases, *columns, strict=True))


if __name__ == "__main__":
    main()
