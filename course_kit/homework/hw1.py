"""Checks for homework 1: Bayes estimators."""

from typing import Any

import numpy as np
from numpy.random import Generator

from course_kit.homework import (
    Answer,
    Case,
    Field,
    expect_close,
    expect_results,
    expect_tuples,
    problem,
)

# Empirical tolerances, which accept an answer found by numerical search.
SEARCH_RTOL = 1e-3
STOCK_ATOL = 0.01
SCALE_HINT = "scipy's gamma takes a scale, which is 1/rate."
SHIFT_HINT = "The second argument of scipy's gamma is a shift. Write scale=…."

SQUARED, ABSOLUTE = "squared error", "absolute error"
ESTIMATES = {
    "squared": Field("the estimate under squared error", SQUARED, SEARCH_RTOL),
    "absolute": Field("the estimate under absolute error", ABSOLUTE, SEARCH_RTOL),
}


@problem({SQUARED: 1.5, ABSOLUTE: 1.5})
def check_rate_estimates(answer: Answer, rng: Generator) -> str:
    squared_mistakes = {
        SCALE_HINT: 24.5,
        SHIFT_HINT: 7.285714,
        f"{SHIFT_HINT} {SCALE_HINT}": 10.5,
        "That is the sample mean, which leaves the prior out.": 5 / 3,
        "The posterior's rate grows by 1 for each year observed.": 14 / 3,
        "That is the posterior median. Are the two in the right order?": 1.905611,
    }
    absolute_mistakes = {
        SCALE_HINT: 23.34373,
        SHIFT_HINT: 6.955351,
        f"{SHIFT_HINT} {SCALE_HINT}": 10.16964,
        "That is the posterior mode. Which action halves the probability?": 12 / 7,
        "That is the posterior mean, and this posterior is skewed.": 2.0,
    }
    mistakes = {"squared": squared_mistakes, "absolute": absolute_mistakes}
    published = [
        Case((np.array([4, 0, 1]), 2.0, 0.5), (2.0, 1.905611), mistakes),
        Case((np.array([0, 0, 0, 0]), 1.5, 2.0), (0.25, 0.1971645)),
        Case((np.array([12, 7, 9, 15, 8, 11]), 3.0, 0.25), (10.4, 10.346716)),
    ]
    unseen = [
        (rng.integers(0, 8, year_count), rng.uniform(1.5, 3), rng.uniform(0.3, 2))
        for year_count in (3, 5)
    ]
    expect_tuples(answer, ESTIMATES, published, unseen)
    return "After four years with no accident, both your estimates are still above 0."


SORTED = "sorted demands with their probabilities"
UNNORMALISED = "weights that do not sum to 1"
UNSORTED = "demands in any order"


@problem({SORTED: 2, UNNORMALISED: 1, UNSORTED: 1})
def check_best_stock(answer: Answer, rng: Generator) -> str:
    def generate_arguments(*, is_sorted: bool, total: float) -> tuple[Any, ...]:
        demands = rng.choice(50, 9, replace=False)
        weights = total * rng.dirichlet(np.full(9, 4))
        under, over = rng.uniform(0.5, 5, 2)
        return np.sort(demands) if is_sorted else demands, weights, under, over

    def expect_stocks(published: list[Case], **options: Any) -> None:
        unseen = [generate_arguments(**options) for _ in range(4)]
        label = "the best stock"
        expect_results(
            answer, label, published, unseen, rtol=SEARCH_RTOL, atol=STOCK_ATOL
        )

    demands = np.array([0, 3, 7, 9, 12, 15, 20])
    weights = np.array([2, 4, 6, 2.5, 3, 1.5, 1])
    pmf = weights / weights.sum()
    mistakes = {
        "The costs are the wrong way round: `under` is for too few.": 3,
        "That is the median, which is best only when the costs are equal.": 7,
        "That is the index of the best stock in `demands`. Return the stock.": 4,
        "That lies between two possible demands. With atoms the quantile is one "
        "of them: do not interpolate.": 10.5,
    }
    published = [
        Case((demands, pmf, 4.0, 1.0), 12, mistakes),
        Case((demands, pmf, 1.0, 1.0), 7),
    ]
    expect_stocks(published, is_sorted=True, total=1)

    with answer.score_part(UNNORMALISED):
        hint = "These weights do not sum to 1."
        published = [
            Case((demands, weights, 4.0, 1.0), 12, hint=hint),
            Case((np.arange(3), np.array([98.0, 1, 1]), 1.0, 1.0), 0),
            Case((demands, weights / 300, 40.0, 1.0), 20, hint=hint),
        ]
        expect_stocks(published, is_sorted=True, total=30)

    with answer.score_part(UNSORTED):
        order = [4, 1, 6, 2, 0, 5, 3]
        hint = "These demands are not in increasing order."
        tied = np.array([40, 10, 30, 20]), np.full(4, 0.25), 1.0, 3.0
        stock = answer.call_scalar(*tied)  # any stock from 10 to 20 is best
        expected = np.clip(stock, 10, 20)
        expect_close(stock, expected, "the best stock", atol=STOCK_ATOL, otherwise=hint)
        published = [Case((demands[order], pmf[order], 4.0, 1.0), 12, hint=hint)]
        expect_stocks(published, is_sorted=False, total=1)
    return "That includes a case with a whole interval of best actions."


@problem({SQUARED: 2, ABSOLUTE: 2})
def check_relative_estimates(answer: Answer, rng: Generator) -> str:
    squared_mistakes = {
        "That is the posterior mean, which ignores the weight.": 2.0,
        "That is what w(θ) = 1/θ gives. The square applies to θ too.": 1.714286,
    }
    absolute_mistakes = {
        "That is the posterior median, which ignores the weight.": 1.905611,
        "That has w(θ) = 1/θ². This loss divides by θ only once.": 1.33455,
        SCALE_HINT: 19.84556,
        SHIFT_HINT: 5.955875,
    }
    mistakes = {"squared": squared_mistakes, "absolute": absolute_mistakes}
    published = [
        Case((7.0, 3.5), (1.428571, 1.620046), mistakes),
        Case((4.5, 0.2), (12.5, 15.864528)),
        Case((40.0, 25.0), (1.52, 1.546687)),
    ]
    unseen = [(rng.uniform(5, 20), rng.uniform(1.5, 8)) for _ in range(2)]
    expect_tuples(answer, ESTIMATES, published, unseen)
    return "Both lie below the mean: guessing 0 can never be more than 100% wrong."


RISK, BAYES_RISK = "the risk R(θ, δ)", "the Bayes risk R(G, δ)"


@problem({RISK: 3, BAYES_RISK: 3})
def check_risks(answer: Answer, rng: Generator) -> str:
    risk_mistakes = {
        "That is the variance of δ(X). The risk includes its bias.": 0.0064672,
        "That treats the values of x as equally likely.": 0.1545,
        "The length of `delta` is one more than n.": 0.0422528,
    }
    bayes_risk_mistakes = {
        "That is the risk at the prior mean, not the mean of the risk.": 0.022346,
        "That is the Bayes risk under a uniform prior.": 0.0331667,
    }
    mistakes = {"risk": risk_mistakes, "bayes_risk": bayes_risk_mistakes}
    delta, x = np.array([0.3, 0.35, 0.5, 0.6, 0.9]), np.arange(11)
    published = [
        Case((delta, 0.2, 2.0, 5.0), (0.032016, 0.0318723), mistakes),
        Case((x / 10, 0.3, 1.0, 1.0), (0.021, 1 / 60)),
        Case(((x + 1) / 12, 0.3, 1.0, 1.0), (0.0156944, 1 / 72)),
        Case((np.array([0.9, 0.1]), 0.95, 3.0, 2.0), (0.6865, 0.29)),
    ]
    unseen = [
        (rng.uniform(size=n + 1), rng.uniform(0.1, 0.9), *rng.uniform(2, 5, 2))
        for n in (3, 8)
    ]
    fields = {
        "risk": Field(RISK, RISK, SEARCH_RTOL),
        "bayes_risk": Field(BAYES_RISK, BAYES_RISK, SEARCH_RTOL),
    }
    expect_tuples(answer, fields, published, unseen)
    return (
        "For n = 10 and a uniform prior you find Bayes risks of 1/60 for X/10 and 1/72 "
        "for (X + 1)/12. Try θ = 0.1, where X/10 has the smaller risk."
    )


SAMPLE_SIZE, COST, EXTREME_PRICES = "the best n", "its cost", "extreme prices"


@problem({SAMPLE_SIZE: 3, COST: 3, EXTREME_PRICES: 1})
def check_inspection_plan(answer: Answer, rng: Generator) -> str:
    def generate_arguments(price: float) -> tuple[float, ...]:
        alpha, beta = float(rng.integers(1, 4)), float(rng.integers(3, 8))
        scrap = 1000 * alpha / (alpha + beta) * rng.uniform(0.8, 1.2)
        return alpha, beta, scrap, price * rng.uniform(0.7, 1.3)

    cost_mistakes = {
        "That is where the cost has its first rise. It falls again later, so try "
        "every n.": 330.2857,
        "That is the cost of deciding before you look. Let the action depend on x, "
        "and average over x afterwards.": 350,
        "That takes X to be binomial at the prior mean of θ. Its marginal "
        "distribution is wider, because θ is unknown.": 332.8571,
        "The cost should include the price of the tests.": 313.0952,
    }
    expect_tuples(
        answer,
        {"n": Field("n", SAMPLE_SIZE), "cost": Field("the cost", COST)},
        [
            Case((2.0, 3.0, 350.0, 3.0), (5, 328.0952), {"cost": cost_mistakes}),
            Case((1.0, 7.0, 220.0, 0.5), (8, 120.5)),
        ],
        [generate_arguments(price) for price in (0.5, 1, 2)],
    )
    with answer.score_part(EXTREME_PRICES):
        skips_zero = {"Here it is best to make no test at all: try n = 0.": 1}
        skips_thirty = {"Did you try n = 30? `range(30)` stops at 29.": 29}
        expect_tuples(
            answer,
            {"n": Field("n"), "cost": Field("the cost")},
            [
                Case((2.0, 30.0, 300.0, 2.0), (0, 62.5), {"n": skips_zero}),
                Case((2.0, 6.0, 250.0, 0.1), (30, 200.9997), {"n": skips_thirty}),
            ],
            [generate_arguments(price) for price in (0.02, 60)],
        )
    return "In one of these cases one test is not worth its price, and yet eight are."
