import asyncio

from ppcv.core.engines.servers import Needs
from tests.standins import simulated_questions, smol_tokenizer

NEEDS = Needs(scores=True, top_tokens=10, max_tokens=100)
COT = Needs(scores=False, top_tokens=5, max_tokens=100)


def chat(text, affinity=""):
    return smol_tokenizer().chat_prompt([{"role": "user", "content": text}], affinity=affinity)


def prompts(count):
    return [chat(each["question"], each["id"]) for each in simulated_questions(count)]


async def solve(pool, count):
    return await asyncio.gather(*(pool.generate(p, (), max_tokens=50) for p in prompts(count)))


async def until(condition):
    async with asyncio.timeout(20):
        while not condition():
            await asyncio.sleep(0.005)
