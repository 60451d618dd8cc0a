//! Chinese, in simplified and traditional characters.

use super::Cue::*;
use super::Language;
use super::numerals::{Numerals, Order};

#[rustfmt::skip]
pub(super) static CHINESE: Language = Language {
    code: "zh",
    words: &NUMERALS,
    minus: "负, 負",
    spell,
    question: "{}等于多少？",
    operators: ["加", "减", "乘以"],
    cues: &[
        (Answer, "答案, 回答, 答, 最终结果"),
        (Result, "结果, 結果"),
        (Conclusion, "因此, 所以, 综上, 于是, 故, 最终, 最后"),
        (Total, "一共, 总共, 總共, 共有, 总计, 合计"),
        (Correction, "等等, 不对, 抱歉, 更正, 算错"),
        (Contrast, "但, 但是, 不过, 然而"),
        (Explanation, "解释, 解析, 说明, 注意, 步骤如下, 解答"),
        (Check, "验证, 检验, 验算"),
        (Working, "让我"),
        (Reason, "因为, 由于"),
        (Refusal, "我无法, 我不能, 我不知道"),
        (Undetermined, "无法确定, 无法计算, 不能确定, 无法得知, 信息不足, 没有意义, 无意义, 未定义"),
        (Link, "是, 为, 為, 得, 得到, 还剩, 剩下"),
        (Equals, "等于, 等於"),
        (Qualifier, "约, 約, 大约, 正好"),
        (Plus, "加, 加上"),
        (Minus, "减, 減, 减去"),
        (Times, "乘, 乘以"),
        (DividedBy, "除以"),
        (Range, "到, 至"),
        (Of, "的"),
        (Squared, "的平方"),
        (Cubed, "的立方"),
        (Percent, "百分比, 百分之几, 百分之多少"),
        (Disowns, "不是, 不等于, 大于, 小于, 超过, 第, 步骤"),
        (Disowned, "以上, 以下, 之间"),
        (Bound, "至少, 至多, 最多"),
        (Remark, "位小数, 位有效数字, 位数"),
        (Places, "位小数"),
        (Significant, "位有效数字"),
        (Round, "保留, 精确到"),
        (Passing, "每, 在, 这"),
        (Or, "或, 或者"),
        (Remainder, "余, 余数, 餘"),
        (HowMany, "多少, 几, 幾"),
        (Turn, "问题, 問題, 问, 题目, 用户"),
        (Common, "了, 我们, 个, 计算, 请, 一起, 一样, 一下, 一些, 一定, 一般, 一半, 一步, 唯一, 同一, \
            之一, 十分, 千万不, 四舍五入, 三角, 两者, 负数, 零件, 零食"),
    ],
};

#[rustfmt::skip]
static NUMERALS: Numerals = Numerals {
    values: &[
        (0, 1, "零/〇, 一, 二/两/兩, 三, 四, 五, 六, 七, 八, 九"),
    ],
    scales: &[
        (1, "十"), (2, "百"), (3, "千"), (4, "万/萬"), (8, "亿/億"),
    ],
    and: "零",
    point: "点, 點",
    under: "分之",
    units: "千克, 千米, 千瓦, 千卡, 千焦, 百分点, 百分比",
    order: Order::Clipped,
};

fn spell(number: u16) -> String {
    let digit = |digit| if digit == 0 { "" } else { NUMERALS.word_for(digit) };
    let (hundreds, tens, units) = (digit(number / 100), digit(number / 10 % 10), digit(number % 10));
    match (number, number % 100) {
        (..10, _) => NUMERALS.word_for(number).into(),
        (..20, _) => format!("十{units}"),
        (..100, _) => format!("{tens}十{units}"),
        (_, 0) => format!("{hundreds}百"),
        (_, ..10) => format!("{hundreds}百零{units}"),
        _ => format!("{hundreds}百{tens}十{units}"),
    }
}
